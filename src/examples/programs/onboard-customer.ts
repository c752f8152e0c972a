// Only High Scale has domains. Each step needs the id from the one before, so the first failure ends the run.
type Input = { customer: string; zone: string; apPassword: string; ssid: string; passphrase: string; apMacs: string[] };

async function create(path: string, body: object): Promise<string> {
  const reply = await call<{ id: string }>({ method: "POST", path, body });
  if (reply.ok) return reply.body.id;
  if (path === "/domains" && reply.status === 404) throw new Error("Only a High Scale controller has domains");
  throw new Error(`POST ${path} failed: ${JSON.stringify(reply)}`);
}

export default async function ({ customer, zone, apPassword, ssid, passphrase, apMacs }: Input) {
  const domainId = await create("/domains", { name: customer });
  const login = { apLoginName: "admin", apLoginPassword: apPassword };
  const zoneId = await create("/rkszones", { name: zone, domainId, login });
  const encryption = { method: "WPA2", algorithm: "AES", passphrase };
  const wlanId = await create(`/rkszones/${zoneId}/wlans`, { name: ssid, ssid, encryption });
  for (let at = 0; at < apMacs.length; at += 50) {
    const body = { targetZoneId: zoneId, apMacs: apMacs.slice(at, at + 50) };
    await call({ method: "POST", path: "/aps/move", body });
  }
  let notMoved = dryRun ? [] : apMacs;
  for (let tries = 0; tries < 8 && notMoved.length > 0; tries++) {
    await sleep(500);
    const { list } = await paginate<{ mac: string }>({ path: "/aps", query: { zoneId } });
    notMoved = notMoved.filter((mac) => !list.some((ap) => ap.mac === mac.toUpperCase()));
  }
  return { domainId, zoneId, wlanId, notMoved };
}
