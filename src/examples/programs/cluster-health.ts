// A node's statistics are a bare array of samples, with no `list` around them.
type Node = Named & { clusterRole: string; version: string };
type Sample = { timestamp: number; cpu: { percent: number }; memory: { percent: number } };
type Licence = { licenseTypeDescription: string; capacityControlLicenseCount: object };

async function get<Body>(path: string): Promise<Body> {
  const reply = await call<Body>({ path });
  if (!reply.ok) throw new Error(`GET ${path} failed: ${JSON.stringify(reply)}`);
  return reply.body;
}

export default async function () {
  const [state, nodes, licences, devices] = await Promise.all([
    get<{ clusterState: string }>("/cluster/state"),
    get<{ list: Node[] }>("/controller"),
    get<{ list: Licence[] }>("/licensesSummary"),
    get<Record<string, number>>("/system/devicesSummary"),
  ]);
  const load = async ({ id, name, clusterRole, version }: Node) => {
    const samples = await get<Sample[]>(`/controller/${id}/statistics`);
    const [latest] = samples.toSorted((a, b) => b.timestamp - a.timestamp);
    return { name, clusterRole, version, cpuPercent: latest?.cpu.percent, memoryPercent: latest?.memory.percent };
  };
  return {
    state: state.clusterState,
    nodes: await Promise.all(nodes.list.map(load)),
    licences: licences.list.map((it) => ({ type: it.licenseTypeDescription, ...it.capacityControlLicenseCount })),
    aps: { used: devices.totalAps, room: devices.totalRemainingApCapacity },
    switches: { used: devices.totalSwitches, room: devices.totalRemainingSwitchCapacity },
  };
}
