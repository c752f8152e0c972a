// The simulator, behind a proxy that notes the mark of each change that reaches it.

import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:https";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { type SimulatorFacts, start } from "../../clients/support/gateway.ts";
import { scratch } from "../../clients/support/tools.ts";
import { selfSigned } from "./certificate.ts";
import { dice } from "./chance.ts";

/** The member, their run, and the change's place in it. */
export const MARK = /mark-(\d+)-(\d+)-\d+/;

export interface Receipt {
  mark: string;
  member: number;
  run: number;
  month: number;
}

export interface Controller {
  /** The body that saves it in an account. */
  form: object;
  received: Receipt[];
}

export async function startController(t: TestContext): Promise<Controller> {
  const simulator = await start<SimulatorFacts>(["simulator", "--aps", "8", "--clients", "8", "--max-sessions=100000"]);
  t.after(simulator.stop);
  const { url, username, password, certificate } = simulator.facts;
  const [ca, own, roll] = [readFileSync(certificate), selfSigned(scratch()), dice()];
  const [cert, key] = [readFileSync(own.certificate), readFileSync(own.key)];
  const received: Receipt[] = [];

  const proxy = createServer({ cert, key }, (incoming, outgoing) => {
    const chunks: Buffer[] = [];
    incoming.on("data", (chunk) => chunks.push(chunk));
    incoming.on("end", () => {
      const body = Buffer.concat(chunks);
      const [mark, member, run] = MARK.exec(body.toString()) ?? [];
      if (mark) received.push({ mark, member: Number(member), run: Number(run), month: new Date().getUTCMonth() });
      const passed = request(
        url + incoming.url,
        { method: incoming.method, headers: incoming.headers, ca },
        (reply) => {
          // Widens the moment at which a change has been made and the gateway does not know it.
          setTimeout(() => reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers)), mark ? roll(20) : 0);
        },
      );
      passed.on("error", () => outgoing.destroy()).end(body);
    });
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close().closeAllConnections());
  const host = `127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return { form: { host, username, password, pins: [new X509Certificate(cert).fingerprint256] }, received };
}
