// What the engine gives the prelude. Programs cannot reach it.

export interface Host {
  /** Asks the gateway. Rejects with an `Error` if the gateway throws or the argument is too long. */
  ask(name: string, json: string): Promise<unknown>;
  /** Sends one line at once. False when the logs are full, and further lines will be dropped. */
  log(line: string): boolean;
  warn(sentence: string): void;
  /** Calls back once. An exception from the callback fails the run. The id is above zero. */
  setTimer(callback: () => void, delayMs: number): number;
  clearTimer(id: number): void;
  /** At most 65,536, from the system. */
  randomBytes(count: number): Uint8Array;
  /** Of the run's wall-clock budget. */
  millisecondsLeft(): number;
  /** The exports of a module in `MODULES`, evaluated on first use in each run. Prefer `lazy`, which remembers. */
  load(fileName: string): unknown;
}

const globals = globalThis as { host?: Host };
export const host = globals.host as Host;
delete globals.host;

/** `const url = lazy<typeof import("./url.ts")>("url.ts")`, then `url().parse(...)`. */
export function lazy<Module>(fileName: string): () => Module {
  let loaded: Module | undefined;
  return () => {
    loaded ??= host.load(fileName) as Module;
    return loaded;
  };
}
