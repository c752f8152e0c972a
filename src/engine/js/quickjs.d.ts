// What QuickJS has beyond TypeScript's library for the language.

declare const DOMException: new (message: string, name: string) => Error;
declare const performance: { now(): number };

interface JSON {
  rawJSON(text: string): unknown;
}

interface ErrorConstructor {
  captureStackTrace(error: Error, above?: unknown): void;
}
