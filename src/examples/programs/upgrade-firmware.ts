// An upgrade restarts every AP of a zone, so a run starts one zone at most. Run it again for the next:
// it goes on only when the connected APs of the zones before have the new version.
type Firmware = { firmwareVersion: string; supported: boolean };
type Ap = { deviceName: string; status: string; firmwareVersion: string };

export default async function (input: { version: string; zones: string[] }) {
  if (typeof input?.version !== "string" || !input.version) throw new Error("input.version must be text");
  if (!Array.isArray(input.zones) || input.zones.length === 0) throw new Error("input.zones must be a list of zones");
  // All are looked up first, so that a wrong name does not end the rollout halfway.
  const order = await Promise.all(input.zones.map(async (name) => (await zones({ name })).list[0]));
  const done = [];
  for (const zone of order) {
    const name = zone.name;
    const path = `/rkszones/${zone.id}/apFirmware`;
    const settings = await call<{ version: string }>({ path: `/rkszones/${zone.id}` });
    if (!settings.ok) return settings;
    if (settings.body.version !== input.version) {
      const offered = await paginate<Firmware>({ path });
      if (!offered.complete) throw new Error(offered.message);
      const versions = offered.list.filter((it) => it.supported).map((firmware) => firmware.firmwareVersion);
      if (!versions.includes(input.version)) throw new Error(`${name} can run only ${versions.join(", ")}`);
      const reply = await call({ method: "PUT", path, body: { firmwareVersion: input.version } });
      return reply.ok ? { done, [dryRun ? "planned" : "started"]: name } : reply;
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
