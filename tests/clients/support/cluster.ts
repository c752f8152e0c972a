// A real Kubernetes control plane on loopback. It has no node, so pods are admitted but never run.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./gateway.ts";
import { daemon, eventually, freePort, run, scratch } from "./tools.ts";

export const CHART = join(ROOT, "deploy/chart");

/** Keeps helm and kubectl away from any cluster of the developer's own. */
function environment(folder: string) {
  return { PATH: process.env.PATH, HOME: folder, KUBECONFIG: join(folder, "kubeconfig") };
}

/** What the chart renders without a cluster, as YAML. */
export function render(values: object, ...words: string[]): string {
  const options = { env: environment(scratch()), input: JSON.stringify(values) };
  return run("helm", ["template", "sz-mcp", CHART, "--values", "-", ...words], options);
}

export interface Cluster {
  kubectl(words: string[], input?: string): string;
  helm(words: string[], input?: string): string;
  stop(): Promise<void>;
}

export async function startCluster(): Promise<Cluster> {
  const folder = scratch();
  const env = environment(folder);
  const file = (name: string, content: string | Buffer) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const [etcd, peers, port] = [`http://127.0.0.1:${await freePort()}`, await freePort(), await freePort()];
  const token = randomUUID();
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const key = file("key.pem", privateKey.export({ type: "sec1", format: "pem" }));
  const server = { server: `https://127.0.0.1:${port}`, "certificate-authority": join(folder, "apiserver.crt") };
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": "test",
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    clusters: [{ name: "test", cluster: server }],
    users: [{ name: "test", user: { token } }],
  };
  file("kubeconfig", JSON.stringify(kubeconfig));

  const store = daemon("etcd", [
    `--data-dir=${folder}/etcd`,
    `--listen-client-urls=${etcd}`,
    `--advertise-client-urls=${etcd}`,
    `--listen-peer-urls=http://127.0.0.1:${peers}`,
    "--unsafe-no-fsync",
  ]);
  const api = daemon("kube-apiserver", [
    `--etcd-servers=${etcd}`,
    `--cert-dir=${folder}`,
    `--secure-port=${port}`,
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=192.0.2.0/24",
    `--token-auth-file=${file("tokens.csv", `${token},test,1,system:masters`)}`,
    "--service-account-issuer=test",
    `--service-account-key-file=${key}`,
    `--service-account-signing-key-file=${key}`,
  ]);
  const kubectl = (words: string[], input?: string) => run("kubectl", words, { env, input });
  await eventually(() => kubectl(["get", "--raw=/readyz"]), api.log);
  const controllers = daemon("kube-controller-manager", [
    `--kubeconfig=${env.KUBECONFIG}`,
    "--controllers=serviceaccount,statefulset,deployment,replicaset,garbagecollector",
    "--leader-elect=false",
    "--secure-port=0",
  ]);
  return {
    kubectl,
    helm: (words, input) => run("helm", words, { env, input }),
    stop: async () => void (await Promise.all([controllers, api, store].map((each) => each.stop()))),
  };
}
