// A large cluster has 450,000 clients, so each page is counted as it comes and then dropped.
type Client = { apMac: string; rssi: number | null; snr: number | null };
type Ap = { apMac: string; deviceName: string; zoneName: string };

export default async function (input?: { rssiBelow?: number; snrBelow?: number; top?: number }) {
  const { rssiBelow = -75, snrBelow = 15, top = 20 } = input ?? {};
  if (typeof rssiBelow !== "number" || rssiBelow >= 0) throw new Error("input.rssiBelow must be a number below 0");
  if (typeof snrBelow !== "number") throw new Error("input.snrBelow must be a number");
  if (!Number.isInteger(top) || top < 1) throw new Error("input.top must be a whole number above 0");
  const counts = new Map<string, { clients: number; weak: number }>();
  const onPage = (clients: Client[]) => {
    for (const { apMac, rssi, snr } of clients) {
      const count = counts.get(apMac) ?? { clients: 0, weak: 0 };
      count.clients++;
      if ((rssi ?? 0) < rssiBelow || (snr ?? Infinity) < snrBelow) count.weak++;
      counts.set(apMac, count);
    }
  };
  const [clients, aps] = await Promise.all([
    paginate<Client>({ method: "POST", path: "/query/client" }, { fields: ["apMac", "rssi", "snr"], onPage }),
    paginate<Ap>({ method: "POST", path: "/query/ap" }, { fields: ["apMac", "deviceName", "zoneName"] }),
  ]);
  const byMac = new Map(aps.list.map((ap) => [ap.apMac, ap]));
  const weak = [...counts].filter(([, count]) => count.weak > 0).sort(([, a], [, b]) => b.weak - a.weak);
  return {
    clients: clients.totalCount,
    complete: clients.complete && aps.complete,
    affectedAps: weak.length,
    worst: weak.slice(0, top).map(([apMac, count]) => ({ apMac, ...byMac.get(apMac), ...count })),
  };
}
