// A move takes 50 MACs, can answer 200 without moving, and may ignore the group. So each AP is read back.
type Place = { zoneId: string; apGroupId: string };

export default async function (input: { zone: string; group: string; limit: number }) {
  for (const member of ["zone", "group"] as const) {
    if (typeof input?.[member] !== "string" || !input[member]) throw new Error(`input.${member} must be text`);
  }
  if (!Number.isInteger(input.limit) || input.limit < 1) throw new Error("input.limit must be a whole number above 0");
  const [zone] = (await zones({ name: input.zone })).list;
  const groups = await paginate({ path: `/rkszones/${zone.id}/apgroups` });
  const group = groups.list.find(({ name }) => name.normalize() === input.group.normalize());
  if (!group) throw new Error(groups.message ?? `${zone.name} has no AP group named ${input.group}`);

  const waiting = await paginate<{ apMac: string }>(
    { method: "POST", path: "/query/ap", body: { filters: [{ type: "REGISTRATIONSTATE", value: "Pending" }] } },
    { fields: ["apMac"], max: input.limit },
  );
  if (!waiting.ok) throw new Error(waiting.message);
  const macs = waiting.list.map((ap) => ap.apMac);
  for (let at = 0; at < macs.length; at += 50) {
    await call({ method: "POST", path: "/aps/move", body: { targetZoneId: zone.id, apMacs: macs.slice(at, at + 50) } });
  }
  if (dryRun) return { planned: macs, zone: zone.name, group: group.name };
  const settles = async (mac: string, field: keyof Place, id: string) => {
    for (let tries = 0; tries < 8; tries++) {
      const ap = await call<Place>({ path: `/aps/${mac}/operational/summary` });
      if (ap.ok && ap.body[field] === id) return true;
      await sleep(500);
    }
    return false;
  };
  const place = async (mac: string) => {
    if (!(await settles(mac, "zoneId", zone.id))) return "not moved";
    await update({ path: `/aps/${mac}`, body: { apGroupId: group.id } });
    return (await settles(mac, "apGroupId", group.id)) ? "placed" : "not in the group";
  };
  const outcomes = await Promise.all(macs.map(place));
  const byOutcome = Object.groupBy(macs, (_, index) => `${outcomes[index]}`);
  if (outcomes.some((it) => it !== "placed")) throw new Error(`Not every AP is in place: ${JSON.stringify(byOutcome)}`);
  return { placed: macs, stillWaiting: (waiting.totalCount ?? macs.length) - macs.length };
}
