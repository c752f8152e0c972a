// POST .../dpsk deletes keys. A new key is shown once, even to a token without secrets.
type Key = { id: string; userName: string; passphrase: string };

export default async function (input: { zone: string; ssid: string; issue: string[]; revoke: string[] }) {
  const zones = await paginate({ path: "/rkszones" }, { subdomains: true });
  const zone = zones.list.find(({ name }) => name === input.zone);
  if (!zone) throw new Error(zones.message ?? `No zone is named ${input.zone}`);
  const wlans = await paginate<{ id: string; ssid: string }>({ path: `/rkszones/${zone.id}/wlans` });
  const wlan = wlans.list.find(({ ssid }) => ssid === input.ssid);
  if (!wlan) throw new Error(wlans.message ?? `${zone.name} has no SSID ${input.ssid}`);

  const path = `/rkszones/${zone.id}/wlans/${wlan.id}/dpsk`;
  const keys = await paginate<Key>({ path }, { fields: ["id", "userName"] });
  if (!keys.complete) throw new Error(keys.message);
  const leaving = keys.list.filter((key) => input.revoke.includes(key.userName));
  if (leaving.length > 0) {
    const reply = await call({ method: "POST", path, body: { idList: leaving.map((key) => key.id) } });
    if (!reply.ok) return reply;
  }
  const holders = new Set(keys.list.filter((key) => !leaving.includes(key)).map((key) => key.userName));
  const issued = input.issue
    .filter((userName) => !holders.has(userName))
    .map(async (userName) => {
      const body = { amount: 1, userName, groupDpsk: true };
      const reply = await call<{ dpskInfoList?: Key[] }>({ method: "POST", path: `${path}/batchGenUnbound`, body });
      return { userName, passphrase: reply.ok ? reply.body.dpskInfoList?.[0]?.passphrase : null };
    });
  return { issued: await Promise.all(issued), revoked: leaving.map((key) => key.userName) };
}
