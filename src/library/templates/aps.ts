const fields = [
  "deviceName",
  "apMac",
  "serial",
  "model",
  "status",
  "ip",
  "zoneName",
  "apGroupName",
  "firmwareVersion",
  "location",
  "numClients",
  "domainName",
];
await paginate<Record<string, unknown>>({ method: "POST", path: "/query/ap" }, { fields, onPage: emit });
