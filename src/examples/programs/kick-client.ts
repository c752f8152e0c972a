// The controller needs the AP's MAC too, and answers 204 even if the client is on another AP. So its session is
// looked for afterwards. A client that has joined again has a new one.
type Client = { clientMac: string; apMac: string; sessionStartTime: number };

export default async function (input: { mac: string }) {
  const mac = `${input?.mac}`
    .replace(/[\s:.-]/g, "")
    .replace(/..(?!$)/g, "$&:")
    .toUpperCase();
  if (!/^([0-9A-F]{2}:){5}[0-9A-F]{2}$/.test(mac)) throw new Error("input.mac must be a MAC address");
  const find = async () => {
    const body = { extraFilters: [{ type: "CLIENT", value: mac }] };
    const found = await paginate<Client>({ method: "POST", path: "/query/client", body });
    if (!found.complete) throw new Error(found.message);
    return found.list.find((client) => client.clientMac.toUpperCase() === mac);
  };
  const client = await find();
  if (!client) return { disconnected: false, reason: `${mac} is not connected` };
  const reply = await call({ method: "POST", path: "/clients/disconnect", body: { mac, apMac: client.apMac } });
  if (!reply.ok || dryRun) return reply;
  for (const pause of [0, 500, 1000, 2000]) {
    await sleep(pause);
    const now = await find();
    if (now?.sessionStartTime !== client.sessionStartTime) {
      return { disconnected: true, from: client.apMac, listedOn: now?.apMac ?? null };
    }
  }
  throw new Error(`The controller took the request, but still lists the same session of ${mac}. Its list can lag`);
}
