// The list of RADIUS servers holds their shared secrets, so only ids and names are kept from it.
type Radius = { name: string; ip: string; port: number; sharedSecret: string };

export default async function (input: { zone: string; ssid: string; vlan: number; radius: Radius }) {
  const zones = await paginate({ path: "/rkszones" }, { subdomains: true });
  const zone = zones.list.find(({ name }) => name === input.zone);
  if (!zone) throw new Error(zones.message ?? `No zone is named ${input.zone}`);

  const { name, ...primary } = input.radius;
  const path = `/rkszones/${zone.id}/aaa/radius`;
  const servers = await paginate({ path }, { fields: ["id", "name"] });
  if (!servers.complete) throw new Error(servers.message);
  let serverId = servers.list.find((server) => server.name === name)?.id;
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
  return wlan.ok ? { wlanId: wlan.body.id, serverId } : wlan;
}
