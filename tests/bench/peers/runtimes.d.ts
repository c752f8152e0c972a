// The parts of the two runtimes that the peers use. Their packages are installed only when the benchmark runs.

interface ToolCall {
  id: number;
  params: { arguments: { code: string } };
}

interface PeerEnv {
  CONTROLLER: { fetch: typeof fetch };
  LOADER: { load(worker: object): { getEntrypoint(): { run(): Promise<string> } } };
  SZ_USERNAME: string;
  SZ_PASSWORD: string;
}

interface PeerContext {
  exports: { Outbound(options: object): unknown };
}

declare module "cloudflare:workers" {
  export class WorkerEntrypoint {
    env: PeerEnv;
  }
}

declare module "isolated-vm" {
  export class Isolate {
    constructor(options: { memoryLimit: number });
    createContextSync(): { evalClosure(code: string, values: unknown[], options: object): Promise<string> };
    dispose(): void;
  }
}
