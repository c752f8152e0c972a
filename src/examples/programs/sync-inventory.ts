// GET /aps lists every AP but has no IP address, so it is joined to the query on the MAC.
type Asset = { mac: string; name?: string; serial?: string; ip?: string };

const key = (mac: unknown) => `${mac}`.replace(/[\s:.-]/g, "").toUpperCase();

export default async function (input: { assets: Asset[]; limit?: number }) {
  const { assets, limit = 100 } = input ?? {};
  if (!Array.isArray(assets)) throw new Error("input.assets must be a list");
  if (!Number.isInteger(limit) || limit < 1) throw new Error("input.limit must be a whole number above 0");
  // A mistyped MAC matches no AP, so its asset would be retired.
  const faulty = assets.findIndex((asset) => !/^[0-9A-F]{12}$/.test(key(asset?.mac)));
  if (faulty >= 0) throw new Error(`Asset ${faulty + 1} needs a MAC as "mac": ${JSON.stringify(assets[faulty])}`);
  const [aps, live] = await Promise.all([
    paginate<Asset>({ path: "/aps" }, { fields: ["mac", "name", "serial"] }),
    paginate<{ apMac: string; ip: string }>({ method: "POST", path: "/query/ap" }, { fields: ["apMac", "ip"] }),
  ]);
  if (!aps.complete) throw new Error(`A partial list would retire APs that exist. ${aps.message}`);
  const ips = new Map(live.list.map((ap) => [key(ap.apMac), ap.ip]));
  const known = new Map(assets.map((asset) => [key(asset.mac), asset]));
  const current = new Map(aps.list.map((ap) => [key(ap.mac), { ...ap, ip: ips.get(key(ap.mac)) }]));
  const stale = [...current].filter(([mac, ap]) =>
    (["name", "serial", "ip"] as const).some(
      (field) => ap[field] != null && ap[field].normalize() !== `${known.get(mac)?.[field]}`.normalize(),
    ),
  );
  return {
    complete: live.complete,
    upsert: stale.slice(0, limit).map(([, ap]) => ap),
    moreToUpsert: Math.max(stale.length - limit, 0),
    retire: assets.filter((asset) => !current.has(key(asset.mac))).map((asset) => asset.mac),
  };
}
