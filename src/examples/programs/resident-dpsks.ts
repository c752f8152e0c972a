// POST .../dpsk deletes keys. A new key is shown once, even to a token without secrets.
type Key = { id: string; userName: string | null; passphrase: string };

function names(list: unknown, member: string): Set<string> {
  if (!Array.isArray(list) || !list.every((name) => typeof name === "string" && name.trim())) {
    throw new Error(`input.${member} must be a list of user names, which may be empty`);
  }
  return new Set(list.map((name) => name.normalize().trim()));
}

export default async function (input: { zone: string; ssid: string; issue: string[]; revoke: string[] }) {
  for (const member of ["zone", "ssid"] as const) {
    if (typeof input?.[member] !== "string") throw new Error(`input.${member} must be text`);
  }
  const issue = names(input.issue, "issue");
  const revoke = names(input.revoke, "revoke");
  const [zone] = (await zones({ name: input.zone })).list;
  const wlans = await paginate<{ id: string; ssid: string }>({ path: `/rkszones/${zone.id}/wlans` });
  if (!wlans.complete) throw new Error(wlans.message);
  const [wlan, ...others] = wlans.list.filter(({ ssid }) => ssid.normalize() === input.ssid.normalize());
  if (!wlan || others.length > 0) {
    throw new Error(`${zone.name} has ${wlan ? "several WLANs" : "no WLAN"} with the SSID ${input.ssid}`);
  }

  const path = `/rkszones/${zone.id}/wlans/${wlan.id}/dpsk`;
  const keys = await paginate<Key>({ path }, { fields: ["id", "userName"] });
  if (!keys.complete) throw new Error(keys.message);
  const holder = (key: Key) => key.userName?.normalize() ?? "";
  const holders = new Set(keys.list.map(holder));
  const idList = keys.list.filter((key) => revoke.has(holder(key))).map((key) => key.id);
  if (idList.length > 0) {
    const reply = await call<{ resultCount: number }>({ method: "POST", path, body: { idList } });
    if (!reply.ok) return reply;
    if (!dryRun && reply.body.resultCount !== idList.length) {
      throw new Error(`The controller deleted ${reply.body.resultCount} of the ${idList.length} keys to revoke`);
    }
  }
  const staying = holders.difference(revoke);
  const issued: { userName: string; passphrase?: string }[] = [];
  const failed: string[] = [];
  const generate = async (userName: string) => {
    const body = { amount: 1, userName, groupDpsk: true };
    const reply = await call<{ dpskInfoList?: Key[] }>({ method: "POST", path: `${path}/batchGenUnbound`, body });
    const passphrase = reply.ok ? reply.body.dpskInfoList?.[0]?.passphrase : undefined;
    if (passphrase || (dryRun && reply.ok)) issued.push({ userName, passphrase });
    else failed.push(userName);
  };
  await Promise.all([...issue.difference(staying)].map(generate));
  const outcome = {
    issued,
    failed,
    hadAKey: [...issue.intersection(staying)],
    revoked: [...revoke.intersection(holders)],
    hadNoKey: [...revoke.difference(holders)],
  };
  return dryRun ? { planned: outcome } : outcome;
}
