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
];
await paginate<Record<string, unknown>>(
  { surface: "switchm", method: "POST", path: "/switch/ports/details" },
  { fields, onPage: emit },
);
