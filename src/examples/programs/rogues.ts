// Strangers choose rogue SSIDs. They are listed as data, and only a MAC from the input marks a rogue as known.
type Rogue = { rogueMac: string; ssid: string; type: string; channel: number };
type Policy = Named & { rules: object[] };
type Input = { known: string[]; policy: string; from: string; to: string[]; copyName: string };

export default async function ({ known, policy, from, to, copyName }: Input) {
  const zones = await paginate({ path: "/rkszones" }, { subdomains: true });
  const policiesOf = async (zoneName: string) => {
    const zone = zones.list.find(({ name }) => name === zoneName);
    if (!zone) throw new Error(zones.message ?? `No zone is named ${zoneName}`);
    const path = `/rkszones/${zone.id}/rogueApPolicies`;
    return { zoneName, path, list: (await paginate<Policy>({ path })).list };
  };
  const [source, targets] = await Promise.all([policiesOf(from), Promise.all(to.map(policiesOf))]);
  const original = source.list.find(({ name }) => name === policy);
  if (!original) throw new Error(`${from} has no policy named ${policy}`);
  // A read gives null for what is not set, which a write refuses.
  const rules = original.rules.map((rule) => Object.fromEntries(Object.entries(rule).filter(([, it]) => it !== null)));

  const copiedTo = [];
  for (const { zoneName, path, list } of targets) {
    if (list.some(({ name }) => name === copyName)) continue;
    if ((await call({ method: "POST", path, body: { name: copyName, rules } })).ok) copiedTo.push(zoneName);
  }
  if (known.length > 0) await call({ method: "POST", path: "/rogue/markKnown", body: { rogueMacList: known } });
  const rogues = await paginate<Rogue>(
    { method: "POST", path: "/query/roguesInfoList" },
    { fields: ["rogueMac", "ssid", "type", "channel"] },
  );
  return { copiedTo, complete: rogues.complete, rogues: Object.groupBy(rogues.list, (rogue) => rogue.type) };
}
