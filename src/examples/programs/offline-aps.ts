// A bad AP record can fail its page every time. Small pages lose fewer rows, and `complete` says if any were lost.
type Ap = { deviceName: string; apMac: string; zoneId: string; zoneName: string; domainName: string; status: string };

export default async function () {
  const { list, complete, failedPages } = await paginate<Ap>(
    { method: "POST", path: "/query/ap", body: { limit: 200 } },
    { fields: ["deviceName", "apMac", "zoneId", "zoneName", "domainName", "status"] },
  );
  const named = (aps: Ap[], status: string) =>
    aps.filter((ap) => ap.status === status).map((ap) => ap.deviceName ?? ap.apMac);
  // Two customers' zones may have one name.
  const sites = [...Map.groupBy(list, (ap) => ap.zoneId).values()]
    .map((aps) => ({
      zone: aps[0]?.zoneName,
      domain: aps[0]?.domainName,
      aps: aps.length,
      offline: named(aps, "Offline"),
      flagged: named(aps, "Flagged"),
    }))
    .filter((site) => site.offline.length + site.flagged.length > 0)
    .sort((a, b) => b.offline.length - a.offline.length);
  return { checked: list.length, complete, failedPages, sites };
}
