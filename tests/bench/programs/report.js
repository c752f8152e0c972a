const aps = [];
for (let page = 1; page <= 10; page++) {
  aps.push(...(await call({ method: "POST", path: "/query/ap", body: { page, limit: 1000 } })).body.list);
}
const quoted = (cell) => `"${String(cell ?? "").replaceAll('"', '""')}"`;
const lines = aps
  .filter((ap) => ap.status !== "Offline")
  .sort((a, b) => a.zoneName.localeCompare(b.zoneName) || b.numClients - a.numClients)
  .map((ap) => [ap.zoneName, ap.deviceName, ap.model, ap.numClients, new Date(ap.lastSeen).toISOString()])
  .map((cells) => cells.map(quoted).join(","));
return { first: lines.slice(0, 20), characters: lines.join("\r\n").length };
