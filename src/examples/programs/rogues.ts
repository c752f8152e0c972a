// Strangers choose rogue SSIDs. They are listed as data, and only a MAC from the input marks a rogue as known.
type Rogue = { rogueMac: string; ssid: string; type: string; channel: number };
type Policy = Named & { rules: object[] };
type Input = { known: string[]; policy: string; from: string; to: string[]; copyName: string };

export default async function (input: Input) {
  for (const member of ["policy", "from", "copyName"] as const) {
    if (typeof input?.[member] !== "string" || !input[member]) throw new Error(`input.${member} must be text`);
  }
  const { policy, from, to, copyName } = input;
  if (!Array.isArray(to)) throw new Error("input.to must be a list of zones");
  const isMac = (mac: unknown) => /^[0-9a-f]{12}$/i.test(`${mac}`.replace(/[\s:.-]/g, ""));
  if (!Array.isArray(input.known) || !input.known.every(isMac)) throw new Error("input.known must be a list of MACs");
  const known = input.known.map((mac) =>
    `${mac}`
      .replace(/[\s:.-]/g, "")
      .replace(/..(?!$)/g, "$&:")
      .toUpperCase(),
  );

  const policiesOf = async (zoneName: string) => {
    const [zone] = (await zones({ name: zoneName })).list;
    const path = `/rkszones/${zone.id}/rogueApPolicies`;
    const { list, complete, message } = await paginate<Policy>({ path });
    if (!complete) throw new Error(message);
    return { zoneName, path, named: (name: string) => list.find((it) => it.name.normalize() === name.normalize()) };
  };
  const [source, targets] = await Promise.all([policiesOf(from), Promise.all(to.map(policiesOf))]);
  const original = source.named(policy);
  if (!original) throw new Error(`${from} has no policy named ${policy}`);
  // A read gives null for what is not set, which a write refuses.
  const rules = original.rules.map((rule) => Object.fromEntries(Object.entries(rule).filter(([, it]) => it !== null)));

  const copies = { copiedTo: [] as string[], nameInUse: [] as string[], failed: [] as string[] };
  for (const { zoneName, path, named } of targets) {
    const reply = named(copyName) ? undefined : await call({ method: "POST", path, body: { name: copyName, rules } });
    copies[!reply ? "nameInUse" : reply.ok ? "copiedTo" : "failed"].push(zoneName);
  }
  if (known.length > 0) await call({ method: "POST", path: "/rogue/markKnown", body: { rogueMacList: known } });
  if (dryRun) return { planned: { ...copies, known } };
  const rogues = await paginate<Rogue>(
    { method: "POST", path: "/query/roguesInfoList" },
    { fields: ["rogueMac", "ssid", "type", "channel"] },
  );
  const byType = Object.groupBy(rogues.list, (rogue) => rogue.type);
  const notListedAsKnown = known.filter((mac) => !byType.Known?.some((rogue) => rogue.rogueMac.toUpperCase() === mac));
  return { ...copies, notListedAsKnown, complete: rogues.complete, rogues: byType };
}
