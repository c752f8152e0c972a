// A VLAN has one row for each switch that carries it, so rows are not VLANs.
type Switch = { id: string; switchName: string; model: string; status: string; poe: { percent: number } | null };
type Vlan = { switchId: string; vlanId: number };

export default async function () {
  const query = <Row>(path: string) => paginate<Row>({ surface: "switchm", method: "POST", path });
  const [switches, vlans, traffic] = await Promise.all([
    query<Switch>("/switch"),
    query<Vlan>("/vlans/query"),
    query<{ id: string; value: number }>("/traffic/top/usage"),
  ]);
  const vlansOf = Map.groupBy(vlans.list, (vlan) => vlan.switchId);
  const bytesOf = new Map(traffic.list.map((usage) => [usage.id, usage.value]));
  return {
    complete: switches.complete && vlans.complete && traffic.complete,
    vlans: [...new Set(vlans.list.map((vlan) => vlan.vlanId))].sort((a, b) => a - b),
    switches: switches.list.map(({ id, switchName, model, status, poe }) => ({
      switchName,
      model,
      status,
      poePercent: poe?.percent,
      vlans: vlansOf.get(id)?.length ?? 0,
      bytes: bytesOf.get(id),
    })),
  };
}
