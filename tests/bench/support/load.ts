// The load generator. It shares a core with the controller, so it speaks HTTP on bare sockets.

import { once } from "node:events";
import { connect, type Socket } from "node:net";

export interface Target {
  url: string;
  /** Requests take turns with these. */
  tokens: string[];
}

export function httpRequest(url: string, method: string, headers: Record<string, string>, body = ""): Buffer {
  const { host, pathname, search } = new URL(url);
  const all = { host, ...headers, "content-length": Buffer.byteLength(body) };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.from(`${method} ${pathname}${search} HTTP/1.1\r\n${lines.join("")}\r\n${body}`);
}

export function toolCalls({ url, tokens }: Target, code: string, more: object = {}): Buffer[] {
  const params = { name: "code_mode", arguments: { code, ...more } };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
  const headers = (token: string) => ({ authorization: `Bearer ${token}`, "content-type": "application/json" });
  return tokens.map((token) => httpRequest(`${url}/mcp`, "POST", headers(token), body));
}

export class Connection {
  #socket: Socket;
  #received = "";
  #waiting?: PromiseWithResolvers<string>;

  private constructor(socket: Socket) {
    this.#socket = socket.setEncoding("latin1").on("data", (text: string) => this.#receive(text));
    socket.on("error", () => {}).on("close", () => this.#waiting?.reject(new Error("the server closed a connection")));
  }

  static async open(url: string): Promise<Connection> {
    const socket = connect({ host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true });
    await once(socket, "connect");
    return new Connection(socket);
  }

  /** The whole response, head included, a character to a byte. */
  send(request: Buffer): Promise<string> {
    this.#waiting = Promise.withResolvers();
    this.#socket.write(request);
    return this.#waiting.promise;
  }

  close(): void {
    this.#waiting = undefined;
    this.#socket.destroy();
  }

  #receive(text: string): void {
    this.#received += text;
    const bodyAt = this.#received.indexOf("\r\n\r\n") + 4;
    if (bodyAt < 4) return;
    const length = /content-length: (\d+)/i.exec(this.#received.slice(0, bodyAt))?.[1];
    if (length ? this.#received.length < bodyAt + Number(length) : !this.#received.endsWith("0\r\n\r\n")) return;
    this.#waiting?.resolve(this.#received);
    this.#received = "";
  }
}

export const succeeded = (response: string): boolean => response.includes('"isError":false');

export function mustSucceed(response: string): void {
  if (!succeeded(response)) throw new Error(`a run failed: ${response.slice(0, 1000)}`);
}

export interface Load {
  connections: number;
  /** It stops at whichever comes first. */
  seconds?: number;
  count?: number;
  check?: (response: string, milliseconds: number) => void;
}

export class Timings {
  milliseconds: number[] = [];
  seconds = 0;

  add(other: Timings): void {
    this.milliseconds = this.milliseconds.concat(other.milliseconds);
    this.seconds += other.seconds;
  }

  get rate(): number {
    return this.milliseconds.length / this.seconds;
  }

  percentile(fraction: number): number {
    const sorted = Float64Array.from(this.milliseconds).sort();
    return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * fraction))] ?? Number.NaN;
  }
}

/** Each connection sends its next request when its last is answered. */
export async function drive(url: string, requests: Buffer[], load: Load): Promise<Timings> {
  const { seconds = 3600, count = Number.POSITIVE_INFINITY, check = mustSucceed } = load;
  const connections = await Promise.all(Array.from({ length: load.connections }, () => Connection.open(url)));
  const timings = new Timings();
  const started = performance.now();
  let sent = 0;
  const keepSending = async (connection: Connection) => {
    for (let now = started; sent < count && now - started < seconds * 1000; ) {
      const response = await connection.send(requests[sent++ % requests.length] as Buffer);
      const took = performance.now() - now;
      now += took;
      timings.milliseconds.push(took);
      check(response, took);
    }
  };
  try {
    await Promise.all(connections.map(keepSending));
  } finally {
    for (const connection of connections) connection.close();
  }
  timings.seconds = (performance.now() - started) / 1000;
  return timings;
}

export function runProgram(target: Target, code: string, load: Load): Promise<Timings> {
  return drive(target.url, toolCalls(target, code), load);
}

/** The text of the tool's reply, parsed. */
export async function toolReply<Reply>({ url, tokens }: Target, args: object): Promise<Reply> {
  const body = JSON.stringify({
    jsonrpc: "2.0",
    id: 1,
    method: "tools/call",
    params: { name: "code_mode", arguments: args },
  });
  const response = await fetch(`${url}/mcp`, {
    method: "POST",
    headers: { authorization: `Bearer ${tokens[0]}` },
    body,
  });
  const text = await response.text();
  mustSucceed(text);
  return JSON.parse(JSON.parse(text).result.content[0].text);
}
