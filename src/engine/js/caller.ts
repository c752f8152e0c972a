// An error that follows an `await` has none of the program on its stack, and so would have no line.

import { host } from "./host.ts";

const { stringify } = JSON;

export function askGateway(name: string, argument: unknown): Promise<unknown> {
  return forCaller(async () => host.ask(name, stringify(argument) ?? "null"));
}

/** Does `work`, and gives what it throws the stack of the program's call. */
export async function forCaller<Value>(work: () => Promise<Value>): Promise<Value> {
  const here = new Error();
  try {
    return await work();
  } catch (error) {
    here.message = (error as Error).message;
    throw Object.defineProperty(error, "stack", { value: here.stack, writable: true, configurable: true });
  }
}
