// The controller needs the AP's MAC too, and answers 204 even if the client is on another AP.
export default async function ({ mac }: { mac: string }) {
  const body = { extraFilters: [{ type: "CLIENT", value: mac.trim().toUpperCase() }] };
  const find = async () => {
    const found = await paginate<{ clientMac: string; apMac: string }>({ method: "POST", path: "/query/client", body });
    if (!found.ok) throw new Error(found.message);
    return found.list[0];
  };
  const client = await find();
  if (!client) return { disconnected: false, reason: `${mac} is not connected` };
  const { clientMac, apMac } = client;
  const reply = await call({ method: "POST", path: "/clients/disconnect", body: { mac: clientMac, apMac } });
  if (!reply.ok) return reply;
  return { disconnected: true, from: apMac, listedOn: (await find())?.apMac ?? null };
}
