// The Helm chart against a real API server, whose own controllers make its pods.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { CHART, type Cluster, render, startCluster } from "./support/cluster.ts";
import { eventually, needs } from "./support/tools.ts";

test("the chart refuses values that cannot work, and says why", needs("helm"), () => {
  const cases: [object, RegExp][] = [
    [{ replicas: 2 }, /one replica only.*database\.urlSecret/],
    [{ settings: { oidc: { client_secret: "x" } } }, /SZMCP_OIDC__CLIENT_SECRET in extraEnv/],
    [{ settings: { "oidc.client_secret": "x" } }, /SZMCP_OIDC__CLIENT_SECRET in extraEnv/],
    [{ publicUrl: "http://sz.example.com" }, /settings\.allow_cleartext=true/],
    [{ replicaCount: 2 }, /replicaCount/],
    [{ ingress: { host: "https://sz.example.com" } }, /ingress\/host/],
    [{ settings: { master_key: "x" } }, /settings\.master_key is the chart's to set/],
    [{ settings: { controllers: { allow: ["10.0.0.1"] } } }, /controllers\/allow/],
    [{ persistence: { folder: "../etc" } }, /persistence\/folder/],
    [{ resources: { limits: { memory: null } } }, /memory/],
  ];
  for (const [values, reason] of cases) assert.throws(() => render(values), reason);
  render({ publicUrl: "http://sz.example.com", settings: { allow_cleartext: true } });
});

test("the default replicas fit a stock PostgreSQL server during an upgrade", needs("helm"), () => {
  const manifests = render({ database: { urlSecret: "postgres-app" } });
  const value = (name: string) => Number(manifests.match(new RegExp(`${name}: (\\d+)`))?.[1]);
  const [stopping, connectionsEach] = [2, 10];
  assert.ok((value("maxReplicas") + value("maxSurge") + stopping) * connectionsEach < 97);
});

test("the termination grace follows the longest request", needs("helm"), () => {
  const grace = (settings: object) => Number(render({ settings }).match(/terminationGracePeriodSeconds: (\d+)/)?.[1]);
  assert.equal(grace({ limits: { run_wall_clock: "2m" }, shutdown_drain: "15s" }), grace({}) + 100 + 10);
});

const ALL_OPTIONS = {
  ingress: { host: "sz.example.com", className: "nginx", tlsSecret: "tls", annotations: { a: "b" } },
  image: { pullSecrets: ["registry"] },
  monitoring: { serviceMonitor: true, rules: true, dashboard: true, labels: { release: "prometheus" } },
  settings: { controllers: { allow: ["198.51.100.0/24"] } },
  networkPolicy: { httpFrom: [{ podSelector: {} }], extraEgress: [{ ports: [{ port: 8443 }] }] },
  extraEnv: [{ name: "SZMCP_LOG__LEVEL", value: "debug" }],
  masterKey: { previousSecret: "old-key" },
  resetLink: "ann@example.com",
  podLabels: { team: "network" },
  nodeSelector: { disk: "ssd" },
  tolerations: [{ operator: "Exists" }],
};

/** A stand-in for one of the Prometheus Operator's resource types, which takes any spec. */
function resourceType(kind: string) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1", served: true, storage: true, schema }];
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.monitoring.coreos.com` },
    spec: { group: "monitoring.coreos.com", scope: "Namespaced", names: { kind, plural }, versions },
  };
}

describe(
  "in a restricted namespace",
  needs("helm", "kubectl", "etcd", "kube-apiserver", "kube-controller-manager"),
  () => {
    let cluster: Cluster;
    after(() => cluster.stop());
    before(async () => {
      cluster = await startCluster();
      const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
      const namespace = (name: string) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
      const items = [...["sled", "postgres"].map(namespace), ...["ServiceMonitor", "PrometheusRule"].map(resourceType)];
      cluster.kubectl(["create", "-f", "-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
      await eventually(() => cluster.kubectl(["-n", "sled", "get", "serviceaccount", "default"]));
    });

    const install = (namespace: string, values: object) =>
      cluster.helm(["-n", namespace, "upgrade", "--install", "sz-mcp", CHART, "--values", "-"], JSON.stringify(values));
    const get = (namespace: string, what: string, path: string) =>
      cluster.kubectl(["-n", namespace, "get", what, "-o", `jsonpath=${path}`]);
    const kinds = (namespace: string) =>
      get(namespace, "statefulset,deployment,hpa,pdb,pvc,ingress,networkpolicy,servicemonitor", "{.items[*].kind}");
    const masterKey = (namespace: string) => get(namespace, "secret/sz-mcp-master-key", "{.data.master-key}");
    const podHas = (namespace: string, path: string, expected: RegExp) =>
      eventually(
        () => assert.match(get(namespace, "pods", `{.items[*]${path}}`), expected),
        () => cluster.kubectl(["-n", namespace, "get", "events"]),
      );

    test("an ordinary pod is refused", () => {
      const words = ["-n", "sled", "run", "plain", "--image=plain"];
      assert.throws(() => cluster.kubectl(words), /violates PodSecurity "restricted/);
    });

    test("on sled, the pod is admitted, and the key survives upgrade, a blind rendering and reinstall", async () => {
      install("sled", {});
      await podHas("sled", ".metadata.name", /^sz-mcp-0$/);
      assert.equal(kinds("sled"), "StatefulSet PersistentVolumeClaim NetworkPolicy");
      const key = masterKey("sled");
      assert.equal(Buffer.from(atob(key), "base64").length, 32);

      install("sled", ALL_OPTIONS);
      await podHas("sled", ".metadata.labels.team", /^network$/);
      assert.equal(kinds("sled"), "StatefulSet PersistentVolumeClaim Ingress NetworkPolicy ServiceMonitor");
      assert.match(get("sled", "networkpolicy/sz-mcp", "{.spec.egress[*].to[*].ipBlock.cidr}"), /198\.51\.100\.0\/24/);
      assert.match(get("sled", "prometheusrule/sz-mcp", "{.spec.groups[0].rules[*].alert}"), /SzMcpDown/);
      assert.equal(JSON.parse(get("sled", "configmap/sz-mcp-dashboard", "{.data.sz-mcp\\.json}")).uid, "sz-mcp");

      const blind = render({}, "-n", "sled", "--show-only", "templates/master-key.yaml");
      assert.throws(() => cluster.kubectl(["apply", "-f", "-"], blind), /immutable/);
      cluster.helm(["-n", "sled", "uninstall", "sz-mcp"]);
      assert.equal(kinds("sled"), "PersistentVolumeClaim");
      install("sled", {});
      assert.equal(masterKey("sled"), key);
    });

    test("on PostgreSQL, pods are admitted without a volume, and are scaled or counted", async () => {
      const database = { urlSecret: "postgres-app", caSecret: "postgres-ca" };
      install("postgres", { database });
      await podHas("postgres", ".spec.containers[0].env[*].name", /^SZMCP_DATABASE_URL$/);
      assert.equal(kinds("postgres"), "Deployment HorizontalPodAutoscaler PodDisruptionBudget NetworkPolicy");
      assert.match(get("postgres", "configmap/sz-mcp", "{.data}"), /database_ca_file/);
      const key = masterKey("postgres");

      install("postgres", { ...ALL_OPTIONS, database, replicas: 3 });
      await podHas("postgres", ".metadata.labels.team", /network/);
      assert.equal(kinds("postgres"), "Deployment PodDisruptionBudget Ingress NetworkPolicy ServiceMonitor");
      assert.equal(get("postgres", "deployment/sz-mcp", "{.spec.replicas}"), "3");
      assert.equal(masterKey("postgres"), key);
    });
  },
);
