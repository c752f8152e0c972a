const fetchAll = async (path) => {
  const rows = [];
  for (let page = 1; page <= 10; page++) {
    rows.push(...(await call({ method: "POST", path, body: { page, limit: 1000 } })).body.list);
  }
  return rows;
};
const aps = new Map((await fetchAll("/query/ap")).map((ap) => [ap.apMac, ap]));
const byModel = {};
for (const client of await fetchAll("/query/client")) {
  const entry = (byModel[aps.get(client.apMac)?.model ?? "unknown"] ??= { clients: 0, traffic: 0 });
  entry.clients++;
  entry.traffic += client.traffic;
}
return byModel;
