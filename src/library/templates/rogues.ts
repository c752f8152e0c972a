const fields = [
  "rogueMac",
  "ssid",
  "type",
  "classification",
  "channel",
  "radio",
  "encryption",
  "lastDetected",
  "detectedByAP",
];
await paginate<Record<string, unknown>>({ method: "POST", path: "/query/roguesInfoList" }, { fields, onPage: emit });
