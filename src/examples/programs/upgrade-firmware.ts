// An upgrade restarts every AP of a zone, so a run starts one zone at most. Run it again for the next:
// it goes on only when the connected APs of the zones before have the new version.
type Firmware = { firmwareVersion: string; supported: boolean };
type Ap = { deviceName: string; status: string; firmwareVersion: string };

export default async function (input: { version: string; zones: string[] }) {
  const zones = await paginate({ path: "/rkszones" }, { subdomains: true });
  const done = [];
  for (const name of input.zones) {
    const zone = zones.list.find((zone) => zone.name === name);
    if (!zone) throw new Error(zones.message ?? `No zone is named ${name}`);
    const path = `/rkszones/${zone.id}/apFirmware`;
    const settings = await call<{ version: string }>({ path: `/rkszones/${zone.id}` });
    if (!settings.ok) return settings;
    if (settings.body.version !== input.version) {
      const offered = (await paginate<Firmware>({ path })).list.filter((firmware) => firmware.supported);
      const versions = offered.map((firmware) => firmware.firmwareVersion);
      if (!versions.includes(input.version)) throw new Error(`${name} can run only ${versions.join(", ")}`);
      const reply = await call({ method: "PUT", path, body: { firmwareVersion: input.version } });
      return reply.ok ? { done, started: name } : reply;
    }
    const aps = await paginate<Ap>(
      { method: "POST", path: "/query/ap", body: { filters: [{ type: "ZONE", value: zone.id }] } },
      { fields: ["deviceName", "status", "firmwareVersion"] },
    );
    const behind = aps.list.filter((ap) => ap.firmwareVersion !== input.version);
    const offline = aps.list.filter((ap) => ap.status === "Offline").map((ap) => ap.deviceName);
    // A few APs are always offline. Many mean that the zone is still restarting, or that the upgrade went wrong.
    const isRestarting = offline.length > aps.list.length / 4 || behind.some((ap) => ap.status !== "Offline");
    if (isRestarting || !aps.complete) return { done, waitingFor: name, offline };
    done.push({ zone: name, offline });
  }
  return { done };
}
