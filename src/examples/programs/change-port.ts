// A PUT resets whatever it omits, so all the port's settings go back with the change. The switch gets them up to
// 73 s later. The history ignores filters and is in no order, so the deployment is known by being new.
type Port = { switchId: string; switchName: string; portIdentifier: string; neighborMacAddress: string | null };
type Deployment = { transactionId: string; switchIds: string[] | null; deployStatus: string };
type Detail = { transactionId: string; dispatchStatus: string };

const READ_ONLY = ["id", "switchId", "groupId", "port", "createdTime", "updatedTime"];

async function query<Row>(path: string, body = {}): Promise<Row[]> {
  const { list, ok, message } = await paginate<Row>({ surface: "switchm", method: "POST", path, body });
  if (!ok) throw new Error(message);
  return list;
}

export default async function ({ device, change }: { device: string; change: object }) {
  const found = await query<Port>("/switch/ports/details", { fullTextSearch: { type: "AND", value: device } });
  const [port, ...others] = found.filter((port) => port.neighborMacAddress?.toUpperCase() === device.toUpperCase());
  if (!port || others.length > 0) throw new Error(`${port ? "Several ports lead" : "No port leads"} to ${device}`);
  const { switchId, switchName, portIdentifier } = port;
  const filters = [{ type: "switchId", value: switchId }];
  const entries = await query<{ id: string; port: string; groupId: string }>("/portSettings/query", { filters });
  const entry = entries.find((entry) => entry.port === portIdentifier);
  if (!entry) throw new Error(`${switchName} has no settings for ${portIdentifier}`);

  const path = `/portSettings/${entry.id}`;
  const current = await call<object>({ surface: "switchm", path });
  if (!current.ok) return current;
  const kept = Object.entries(current.body).filter(([name, value]) => value !== null && !READ_ONLY.includes(name));
  const history = () => query<Deployment>(`/configurationHistory/query/${entry.groupId}`);
  const earlier = new Set((await history()).map((deployment) => deployment.transactionId));
  const body = { ...Object.fromEntries(kept), ...change };
  const reply = await call({ surface: "switchm", method: "PUT", path, body });
  if (!reply.ok || dryRun) return reply;

  for (let pause = 250, waited = 0; waited < 180_000; waited += pause, pause = Math.min(pause * 2, 5000)) {
    await sleep(pause);
    const ours = (await history()).find((it) => !earlier.has(it.transactionId) && it.switchIds?.includes(switchId));
    if (ours?.deployStatus !== "SUCCESS" && ours?.deployStatus !== "FAILURE") continue;
    const filters = [{ type: "transactionId", value: ours.transactionId }];
    const details = await query<Detail>("/configurationHistory/detail/query", { filters });
    const dispatch = details.find((detail) => detail.transactionId === ours.transactionId)?.dispatchStatus;
    return { switchName, port: portIdentifier, deployed: ours.deployStatus, dispatch };
  }
  return { switchName, port: portIdentifier, deployed: "not after three minutes" };
}
