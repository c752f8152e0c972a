// Only High Scale has domains. Each step needs the id from the one before, so the first failure ends the run.
// The input and the APs are checked first, so that a mistake in them leaves no half-made customer.
type Input = { customer: string; zone: string; apPassword: string; ssid: string; passphrase: string; apMacs: string[] };

async function create(path: string, body: object): Promise<string> {
  const reply = await call<{ id: string }>({ method: "POST", path, body });
  if (reply.ok) return reply.body.id;
  if (path === "/domains" && reply.status === 404) throw new Error("Only a High Scale controller has domains");
  throw new Error(`POST ${path} failed: ${JSON.stringify(reply)}`);
}

export default async function (input: Input) {
  for (const member of ["customer", "zone", "apPassword", "ssid", "passphrase"] as const) {
    if (typeof input?.[member] !== "string" || !input[member]) throw new Error(`input.${member} must be text`);
  }
  const { customer, zone, apPassword, ssid, passphrase } = input;
  if (!/^[ -~]{8,63}$/.test(passphrase)) throw new Error("input.passphrase must have 8 to 63 ASCII characters");
  const isMac = (mac: unknown) => /^[0-9a-f]{12}$/i.test(`${mac}`.replace(/[\s:.-]/g, ""));
  if (!Array.isArray(input.apMacs) || !input.apMacs.every(isMac))
    throw new Error("input.apMacs must be a list of MACs");
  const apMacs = input.apMacs.map((mac) =>
    `${mac}`
      .replace(/[\s:.-]/g, "")
      .replace(/..(?!$)/g, "$&:")
      .toUpperCase(),
  );
  const aps = await Promise.all(apMacs.map((mac) => call({ path: `/aps/${mac}` })));
  const unknown = apMacs.filter((_, index) => !aps[index]?.ok);
  if (unknown.length > 0) throw new Error(`These APs could not be read, and may not exist: ${unknown.join(", ")}`);

  const domainId = await create("/domains", { name: customer });
  const login = { apLoginName: "admin", apLoginPassword: apPassword };
  const zoneId = await create("/rkszones", { name: zone, domainId, login });
  const encryption = { method: "WPA2", algorithm: "AES", passphrase };
  const wlanId = await create(`/rkszones/${zoneId}/wlans`, { name: ssid, ssid, encryption });
  for (let at = 0; at < apMacs.length; at += 50) {
    const body = { targetZoneId: zoneId, apMacs: apMacs.slice(at, at + 50) };
    await call({ method: "POST", path: "/aps/move", body });
  }
  if (dryRun) return { planned: { customer, zone, ssid, apMacs } };
  let notMoved = apMacs;
  for (let tries = 0; tries < 8 && notMoved.length > 0; tries++) {
    await sleep(500);
    const { list } = await paginate<{ mac: string }>({ path: "/aps", query: { zoneId } });
    notMoved = notMoved.filter((mac) => !list.some((ap) => ap.mac.toUpperCase() === mac));
  }
  if (notMoved.length > 0)
    throw new Error(`Zone ${zoneId} and its WLAN exist, but these APs are not in it: ${notMoved.join(", ")}`);
  return { domainId, zoneId, wlanId };
}
