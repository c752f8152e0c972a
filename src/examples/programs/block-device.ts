// A block holds in one zone, which is named by one of its APs. The action "unblock" lifts them all.
type Block = { id: string; mac: string; zoneId: string };

export default async function (input: { mac: string; action: "block" | "unblock" }) {
  const mac = `${input?.mac}`
    .replace(/[\s:.-]/g, "")
    .replace(/..(?!$)/g, "$&:")
    .toUpperCase();
  if (!/^([0-9A-F]{2}:){5}[0-9A-F]{2}$/.test(mac)) throw new Error("input.mac must be a MAC address");
  if (!["block", "unblock"].includes(input.action)) throw new Error('input.action must be "block" or "unblock"');
  const blocks = async () => {
    const all = await paginate<Block>({ method: "POST", path: "/blockClient/query" });
    if (!all.complete) throw new Error(all.message);
    return all.list.filter((block) => block.mac.toUpperCase() === mac);
  };
  const before = await blocks();
  let zonesWanted = 0;
  if (input.action === "unblock") {
    const idList = before.map((block) => block.id);
    if (idList.length > 0) await call({ method: "DELETE", path: "/blockClient", body: { idList } });
  } else {
    const aps = await paginate<{ apMac: string; zoneId: string }>(
      { method: "POST", path: "/query/ap" },
      { fields: ["apMac", "zoneId"] },
    );
    if (!aps.complete) throw new Error(aps.message);
    const apOfZone = new Map(aps.list.map((ap) => [ap.zoneId, ap.apMac]));
    for (const block of before) apOfZone.delete(block.zoneId);
    const blockClientList = [...apOfZone.values()].map((apMac) => ({ mac, apMac }));
    zonesWanted = before.length + blockClientList.length;
    if (blockClientList.length > 0) await call({ method: "POST", path: "/blockClient", body: { blockClientList } });
  }
  if (dryRun) return { zonesBefore: before.length, planned: zonesWanted };
  const zonesNow = (await blocks()).length;
  if (zonesNow !== zonesWanted)
    throw new Error(`${mac} is blocked in ${zonesNow} zones, and should be in ${zonesWanted}`);
  return { zonesBefore: before.length, zonesNow };
}
