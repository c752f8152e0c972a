// The list of RADIUS servers holds their shared secrets, so nothing of it is returned.
// A server with the same name is used only if it has the same address.
type Radius = { name: string; ip: string; port: number; sharedSecret: string };

export default async function (input: { zone: string; ssid: string; vlan: number; radius: Radius }) {
  for (const member of ["zone", "ssid"] as const) {
    if (typeof input?.[member] !== "string" || !input[member]) throw new Error(`input.${member} must be text`);
  }
  if (!Number.isInteger(input.vlan) || input.vlan < 1) throw new Error("input.vlan must be a whole number above 0");
  const { name, ...primary } = input.radius ?? {};
  if (
    ![name, primary.ip, primary.sharedSecret].every((it) => it && typeof it === "string") ||
    !Number.isInteger(primary.port)
  ) {
    throw new Error("input.radius must have a name, an ip and a sharedSecret as text, and a port as a number");
  }
  const [zone] = (await zones({ name: input.zone })).list;

  const path = `/rkszones/${zone.id}/aaa/radius`;
  const servers = await paginate<Named & { primary: Radius }>({ path });
  if (!servers.complete) throw new Error(servers.message);
  const namesake = servers.list.find((server) => server.name.normalize() === name.normalize());
  if (namesake && (namesake.primary.ip !== primary.ip || namesake.primary.port !== primary.port)) {
    throw new Error(
      `${zone.name} has a RADIUS server ${name} at ${namesake.primary.ip}, port ${namesake.primary.port}`,
    );
  }
  let serverId = namesake?.id;
  if (!serverId) {
    const server = await call<{ id: string }>({ method: "POST", path, body: { name, primary } });
    if (!server.ok) return server;
    serverId = server.body.id;
  }
  const wlan = await call<{ id: string }>({
    method: "POST",
    path: `/rkszones/${zone.id}/wlans/standard8021X`,
    body: {
      name: input.ssid,
      ssid: input.ssid,
      vlan: { accessVlan: input.vlan },
      authServiceOrProfile: { id: serverId, throughController: false },
    },
  });
  return wlan.ok && !dryRun ? { wlanId: wlan.body.id, serverId } : wlan;
}
