const fields = [
  "name",
  "ssid",
  "zoneName",
  "domainName",
  "authMethod",
  "encryptionMethod",
  "vlan",
  "clients",
  "wlanId",
];
await paginate<Record<string, unknown>>({ method: "POST", path: "/query/wlan" }, { fields, onPage: emit });
