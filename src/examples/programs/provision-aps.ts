// Takes a spreadsheet's rows, as `--input aps.csv` gives them. Each AP is one change, so set max_changes to suit.
// Every row is checked before the first write. APs that exist are updated, so a large sheet that runs out of time
// is resumed by running it again. Where customers share a zone's name, add a Domain column.
type Row = { mac?: string; name?: string; zone?: string; domain?: string; description?: string };
type Ap = { mac: string; name: string; zoneId: string };

const HEADER = /^(?:ap|device)?(mac|name|zone|domain|description)(?:address|name)?$/;

const fold = (name: string) => name.normalize().toLowerCase();
/** The path of the zone's domain, and each name in it. */
const domainNames = ({ domain }: Zone) => [domain, ...domain.split(" / ")].map(fold);

function read(cells: Record<string, unknown>): Row {
  const row: Record<string, string> = {};
  for (const [header, cell] of Object.entries(cells ?? {})) {
    const column = HEADER.exec(header.toLowerCase().replace(/[\s_.-]/g, ""))?.[1];
    if (column && column in row) throw new Error(`Two columns give the ${column}, one of them ${header}`);
    if (column) row[column] = `${cell ?? ""}`.normalize().trim();
  }
  return row;
}

export default async function (input: Record<string, unknown>[]) {
  if (!Array.isArray(input) || input.length === 0) throw new Error("input must be rows with a MAC, a Name and a Zone");
  const [places, aps] = await Promise.all([
    zones(),
    paginate<Ap>({ path: "/aps" }, { fields: ["mac", "name", "zoneId"] }),
  ]);
  if (!places.complete || !aps.complete) throw new Error(places.message ?? aps.message);
  const existing = new Map(aps.list.map((ap) => [ap.mac.toUpperCase(), ap]));
  const zonesNamed = Map.groupBy(places.list, (zone) => fold(zone.name));
  const rows = new Map<string, { zoneId: string; name: string; description?: string }>();
  for (const [index, cells] of input.entries()) {
    const { name, zone, domain, description, ...row } = read(cells);
    const mac = (row.mac ?? "")
      .replace(/[\s:.-]/g, "")
      .replace(/..(?!$)/g, "$&:")
      .toUpperCase();
    const fault = (what: string) => new Error(`Row ${index + 1} ${what}: ${JSON.stringify(cells)}`);
    if (!/^([0-9A-F]{2}:){5}[0-9A-F]{2}$/.test(mac) || rows.has(mac)) throw fault("needs a MAC of its own");
    if (!name || !zone) throw fault("needs a Name and a Zone");
    const namesakes = zonesNamed.get(fold(zone)) ?? [];
    const [match, ...others] = namesakes.filter((it) => !domain || domainNames(it).includes(fold(domain)));
    if (!match) throw fault("needs a Zone that exists");
    if (others.length > 0) throw fault(`needs one Domain of ${namesakes.map((it) => it.domain).join(", ")}`);
    const zoneId = match.id;
    // A mistyped MAC may be another customer's AP.
    if (existing.has(mac) && existing.get(mac)?.zoneId !== zoneId) throw fault("names an AP that is in another zone");
    rows.set(mac, { zoneId, name, description: description || undefined });
  }

  const counts = { created: 0, updated: 0, unchanged: 0, failed: 0 };
  const provision = async (mac: string, zoneId: string, settings: { name: string; description?: string }) => {
    const path = `/aps/${mac}`;
    if (existing.get(mac)?.name === settings.name) {
      // The list of APs has no descriptions.
      const ap = settings.description && (await call<Row>({ path }));
      if (!ap || (ap.ok && ap.body.description === settings.description)) return counts.unchanged++;
    }
    const reply = existing.has(mac)
      ? await update({ path, body: settings })
      : await call({ method: "POST", path: "/aps", body: { mac, zoneId, ...settings } });
    return counts[!reply.ok ? "failed" : existing.has(mac) ? "updated" : "created"]++;
  };
  await Promise.all([...rows].map(([mac, { zoneId, ...settings }]) => provision(mac, zoneId, settings)));
  return dryRun ? { planned: counts } : counts;
}
