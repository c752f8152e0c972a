// No operation gives traffic by key, so keys and connected clients are joined on the zone, the SSID and the user name.
type Key = { zoneId: string; wlanId: string; userName: string | null };
type Wlan = { zoneId: string; wlanId: string; ssid: string; zoneName: string };
type Client = { zoneId: string; ssid: string; userName: string | null; traffic: number | null };

export default async function (input?: { top?: number }) {
  const top = input?.top ?? 20;
  if (!Number.isInteger(top) || top < 1) throw new Error("input.top must be a whole number above 0");
  const [keys, wlans, clients] = await Promise.all([
    paginate<Key>({ method: "POST", path: "/query/dpsk" }, { fields: ["zoneId", "wlanId", "userName"] }),
    paginate<Wlan>({ method: "POST", path: "/query/wlan" }, { fields: ["zoneId", "wlanId", "ssid", "zoneName"] }),
    paginate<Client>({ method: "POST", path: "/query/client" }, { fields: ["zoneId", "ssid", "userName", "traffic"] }),
  ]);
  const identity = (...parts: unknown[]) => JSON.stringify(parts);
  const wlanOf = new Map(wlans.list.map((wlan) => [identity(wlan.zoneId, wlan.wlanId), wlan]));
  const users = new Map<string, { userName: string; zone?: string; devices: number; bytes: number }>();
  for (const { zoneId, wlanId, userName } of keys.list) {
    const wlan = wlanOf.get(identity(zoneId, wlanId));
    if (userName)
      users.set(identity(zoneId, wlan?.ssid, userName), { userName, zone: wlan?.zoneName, devices: 0, bytes: 0 });
  }
  for (const client of clients.list) {
    const user = users.get(identity(client.zoneId, client.ssid, client.userName));
    if (!user) continue;
    user.devices++;
    user.bytes += client.traffic ?? 0;
  }
  const heaviest = [...users.values()].sort((a, b) => b.bytes - a.bytes).slice(0, top);
  return { users: users.size, complete: keys.complete && wlans.complete && clients.complete, heaviest };
}
