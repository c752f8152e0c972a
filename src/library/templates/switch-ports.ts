const fields = [
  "switchName",
  "portIdentifier",
  "name",
  "status",
  "adminStatus",
  "portSpeed",
  "poeEnabled",
  "unTaggedVlan",
  "vlans",
  "neighborName",
  "switchId",
  "connectedDevice",
];
type Port = Record<string, unknown> & { connectedDevice: { remoteDeviceMac: string | null } | null };
const row = ({ connectedDevice, ...port }: Port) => ({
  ...port,
  neighborMac: connectedDevice?.remoteDeviceMac ?? null,
});
await paginate<Port>(
  { surface: "switchm", method: "POST", path: "/switch/ports/details" },
  { fields, onPage: (ports) => emit(ports.map(row)) },
);
