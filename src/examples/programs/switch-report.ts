// A VLAN has one row for each switch that carries it, so rows are not VLANs. Traffic is keyed by a switch's MAC, and
// only the busiest switches have any. What is not known is null.
type Switch = { id: string; switchName: string; model: string; status: string; poe: { percent: number } | null };
type Vlan = { switchId: string | null; vlanId: number };

export default async function () {
  const query = <Row>(path: string, body = {}) => paginate<Row>({ surface: "switchm", method: "POST", path, body });
  const extraTimeRange = { start: Date.now() - 86_400_000, end: Date.now() };
  const [switches, vlans, traffic] = await Promise.all([
    query<Switch>("/switch"),
    query<Vlan>("/vlans/query"),
    query<{ key: string; value: number }>("/traffic/top/usage", { extraTimeRange }),
  ]);
  const vlansOf = Map.groupBy(vlans.list, (vlan) => vlan.switchId);
  const bytesOf = new Map(traffic.list.map((usage) => [usage.key.toUpperCase(), usage.value]));
  return {
    complete: switches.complete && vlans.complete && traffic.complete,
    vlans: [...new Set(vlans.list.map((vlan) => vlan.vlanId))].sort((a, b) => a - b),
    switches: switches.list.map(({ id, switchName, model, status, poe }) => ({
      switchName,
      model,
      status,
      poePercent: poe?.percent ?? null,
      vlans: vlans.complete ? (vlansOf.get(id)?.length ?? 0) : null,
      bytes: bytesOf.get(id.toUpperCase()) ?? null,
    })),
  };
}
