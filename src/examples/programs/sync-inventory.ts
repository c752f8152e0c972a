// GET /aps lists every AP but has no IP address, so it is joined to the query on the MAC.
type Asset = { mac: string; name?: string; serial?: string; ip?: string };

export default async function ({ assets, limit }: { assets: Asset[]; limit: number }) {
  const [aps, live] = await Promise.all([
    paginate<Asset>({ path: "/aps" }, { fields: ["mac", "name", "serial"] }),
    paginate<{ apMac: string; ip: string }>({ method: "POST", path: "/query/ap" }, { fields: ["apMac", "ip"] }),
  ]);
  if (!aps.complete) throw new Error(`A partial list would retire APs that exist. ${aps.message}`);
  const key = (mac: string) => mac.replace(/[^0-9a-f]/gi, "").toUpperCase();
  const ips = new Map(live.list.map((ap) => [key(ap.apMac), ap.ip]));
  const known = new Map(assets.map((asset) => [key(asset.mac), asset]));
  const current = new Map(aps.list.map((ap) => [key(ap.mac), { ...ap, ip: ips.get(key(ap.mac)) }]));
  const stale = [...current].filter(([mac, ap]) =>
    (["name", "serial", "ip"] as const).some((field) => ap[field] != null && ap[field] !== known.get(mac)?.[field]),
  );
  return {
    upsert: stale.slice(0, limit).map(([, ap]) => ap),
    moreToUpsert: Math.max(stale.length - limit, 0),
    retire: assets.filter((asset) => !current.has(key(asset.mac))).map((asset) => asset.mac),
  };
}
