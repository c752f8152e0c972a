// Takes a spreadsheet's rows, as `--input aps.csv` gives them. Each AP is one change, so set max_changes to suit.
// Every row is checked before the first write. APs that exist are renamed and stay in their zone,
// so a large sheet that runs out of time is resumed by running it again.
type Row = { mac?: string; name?: string; zone?: string; description?: string };

export default async function (input: Record<string, string>[]) {
  const [zones, aps] = await Promise.all([
    paginate({ path: "/rkszones" }, { subdomains: true }),
    paginate<{ mac: string; name: string }>({ path: "/aps" }, { fields: ["mac", "name"] }),
  ]);
  if (!zones.complete || !aps.complete) throw new Error(zones.message ?? aps.message);
  const zoneIds = new Map(zones.list.map((zone) => [zone.name.toLowerCase(), zone.id]));
  const names = new Map(aps.list.map((ap) => [ap.mac.toUpperCase(), ap.name]));
  const seen = new Set<string>();
  const rows = input.map((cells, index) => {
    const row: Row = Object.fromEntries(Object.entries(cells).map(([column, cell]) => [column.toLowerCase(), cell]));
    const mac = (row.mac ?? "")
      .replace(/[\s:.-]/g, "")
      .replace(/..(?!$)/g, "$&:")
      .toUpperCase();
    const zoneId = zoneIds.get(row.zone?.toLowerCase() ?? "");
    const fault = (what: string) => new Error(`Row ${index + 1} ${what}: ${JSON.stringify(cells)}`);
    if (!/^([0-9A-F]{2}:){5}[0-9A-F]{2}$/.test(mac) || seen.has(mac)) throw fault("needs a MAC of its own");
    if (!zoneId || !row.name) throw fault("needs a Name, and a Zone that exists");
    seen.add(mac);
    return { mac, zoneId, name: row.name, description: row.description || undefined };
  });

  const counts = { created: 0, renamed: 0, unchanged: 0, failed: 0 };
  const provision = async ({ mac, zoneId, ...settings }: (typeof rows)[number]) => {
    if (names.get(mac) === settings.name) return counts.unchanged++;
    const reply = names.has(mac)
      ? await call({ method: "PATCH", path: `/aps/${mac}`, body: settings })
      : await call({ method: "POST", path: "/aps", body: { mac, zoneId, ...settings } });
    return counts[!reply.ok ? "failed" : names.has(mac) ? "renamed" : "created"]++;
  };
  await Promise.all(rows.map(provision));
  return counts;
}
