// No operation gives traffic by key, so keys and connected clients are joined on the zone and user name.
type User = { zoneId: string; userName: string };

export default async function ({ top }: { top: number }) {
  const [keys, clients] = await Promise.all([
    paginate<User>({ method: "POST", path: "/query/dpsk" }, { fields: ["zoneId", "userName"] }),
    paginate<User & { traffic: number | null }>(
      { method: "POST", path: "/query/client" },
      { fields: ["zoneId", "userName", "traffic"] },
    ),
  ]);
  const identity = (user: User) => `${user.zoneId} ${user.userName}`;
  const users = new Map(keys.list.map((key) => [identity(key), { userName: key.userName, devices: 0, bytes: 0 }]));
  for (const client of clients.list) {
    const user = users.get(identity(client));
    if (!user) continue;
    user.devices++;
    user.bytes += client.traffic ?? 0;
  }
  const heaviest = [...users.values()].sort((a, b) => b.bytes - a.bytes).slice(0, top);
  return { users: users.size, complete: keys.complete && clients.complete, heaviest };
}
