const fields = ["clientMac", "hostname", "ipAddress", "userName", "osType", "ssid", "vlan", "apName", "apMac", "rssi"];
await paginate<Record<string, unknown>>({ method: "POST", path: "/query/client" }, { fields, onPage: emit });
