// A block holds in one zone, which is named by one of its APs. The action "unblock" lifts them all.
type Block = { id: string; mac: string; zoneId: string };

export default async function ({ mac, action }: { mac: string; action: "block" | "unblock" }) {
  const blocks = async () => {
    const all = await paginate<Block>({ method: "POST", path: "/blockClient/query" });
    if (!all.complete) throw new Error(all.message);
    return all.list.filter((block) => block.mac.toUpperCase() === mac.toUpperCase());
  };
  const before = await blocks();
  if (action === "unblock") {
    const idList = before.map((block) => block.id);
    if (idList.length > 0) await call({ method: "DELETE", path: "/blockClient", body: { idList } });
  } else if (action === "block") {
    const aps = await paginate<{ apMac: string; zoneId: string }>(
      { method: "POST", path: "/query/ap" },
      { fields: ["apMac", "zoneId"] },
    );
    if (!aps.complete) throw new Error(aps.message);
    const apOfZone = new Map(aps.list.map((ap) => [ap.zoneId, ap.apMac]));
    for (const block of before) apOfZone.delete(block.zoneId);
    const blockClientList = [...apOfZone.values()].map((apMac) => ({ mac, apMac }));
    if (blockClientList.length > 0) await call({ method: "POST", path: "/blockClient", body: { blockClientList } });
  } else throw new Error('action must be "block" or "unblock"');
  return { zonesBefore: before.length, zonesNow: (await blocks()).length };
}
