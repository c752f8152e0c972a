// One GET for each WLAN makes hundreds of calls, sent side by side. Whatever cannot be read is named.
type Wlan = { ssid: string; type: string; encryption: { method: string } };
type Device = { model: string; zoneId: string };

export default async function () {
  const unread: string[] = [];
  const all = async <Row = Named>(request: CallRequest, options?: PaginateOptions<Row>) => {
    const { list, complete } = await paginate<Row>(request, options);
    if (!complete) unread.push(request.path);
    return list;
  };
  const one = async <Body>(path: string) => {
    const reply = await call<Body>({ path });
    if (!reply.ok) unread.push(path);
    return reply.ok ? reply.body : undefined;
  };
  const models = (devices: Device[]) =>
    new Map([...Map.groupBy(devices, (device) => device.model)].map(([model, same]) => [model, same.length]));

  const [places, aps, switches] = await Promise.all([
    zones(),
    all<Device>({ method: "POST", path: "/query/ap" }, { fields: ["zoneId", "model"] }),
    all<Device>({ surface: "switchm", method: "POST", path: "/switch" }, { fields: ["model"] }),
  ]);
  if (!places.complete) unread.push("/rkszones");
  const apsByZone = Map.groupBy(aps, (ap) => ap.zoneId);
  const audit = async ({ id, name, domain }: Named & { domain: string }) => {
    const base = `/rkszones/${id}`;
    const [zone, entries, apGroups, wlanGroups] = await Promise.all([
      one<{ version: string; countryCode: string }>(base),
      all({ path: `${base}/wlans` }),
      all({ path: `${base}/apgroups` }),
      all({ path: `${base}/wlangroups` }),
    ]);
    const wlans = await Promise.all(entries.map((entry) => one<Wlan>(`${base}/wlans/${entry.id}`)));
    return {
      name,
      domain,
      firmware: zone?.version,
      country: zone?.countryCode,
      aps: models(apsByZone.get(id) ?? []),
      apGroups: apGroups.length,
      wlanGroups: wlanGroups.length,
      wlans: wlans.flatMap((wlan) => (wlan ? `${wlan.ssid}: ${wlan.type}, ${wlan.encryption.method}` : [])),
    };
  };
  const audits = await Promise.all(places.list.map(audit));
  return { unread, switches: models(switches), zones: audits };
}
