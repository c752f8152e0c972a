// The switch gets a change up to 73 s later. The history ignores filters and is in no order, so the deployment is
// known by being new.
type Port = {
  switchId: string;
  switchName: string;
  portIdentifier: string;
  portSettingId: string;
  connectedDevice: { remoteDeviceMac: string | null } | null;
};
type Deployment = { transactionId: string; switchIds: string | null; configType: string; deployStatus: string };

const digits = (mac: unknown) => `${mac}`.replace(/[\s:.-]/g, "").toUpperCase();

async function query<Row>(path: string, keep: (row: Row) => boolean): Promise<Row[]> {
  const kept: Row[] = [];
  const onPage = (rows: Row[]) => kept.push(...rows.filter(keep));
  const { complete, message } = await paginate<Row>({ surface: "switchm", method: "POST", path }, { onPage });
  if (!complete) throw new Error(`${path} could not be read whole. ${message}`);
  return kept;
}

export default async function (input: { device: string; change: Record<string, unknown> }) {
  const { device, change } = input ?? {};
  if (!/^[0-9A-F]{12}$/.test(digits(device))) throw new Error("input.device must be a MAC address");
  if (change?.constructor !== Object) throw new Error('input.change must be settings, such as {"untaggedVlans": "20"}');

  const leadsToDevice = (port: Port) => digits(port.connectedDevice?.remoteDeviceMac) === digits(device);
  const [port, ...others] = await query("/switch/ports/details", leadsToDevice);
  if (!port || others.length > 0) throw new Error(`${port ? "Several ports lead" : "No port leads"} to ${device}`);
  const place = { switchName: port.switchName, port: port.portIdentifier };
  const path = `/portSettings/${port.portSettingId}`;
  const current = await call<Record<string, unknown>>({ surface: "switchm", path });
  if (!current.ok) return current;
  // The controller holds a setting even if its deployment failed, so this says nothing of the switch.
  if (Object.entries(change).every(([name, value]) => current.body[name] === value)) {
    return { ...place, deployed: "nothing: the controller already has these settings" };
  }

  const isForSwitch = (it: Deployment) => `${it.switchIds}`.split(",").map(digits).includes(digits(port.switchId));
  const history = () => query(`/configurationHistory/query/${current.body.groupId}`, isForSwitch);
  const earlier = new Set((await history()).map((deployment) => deployment.transactionId));
  const reply = await update({ surface: "switchm", path, body: change });
  if (!reply.ok || dryRun) return reply;

  for (let pause = 250, waited = 0; waited < 180_000; waited += pause, pause = Math.min(pause * 2, 5000)) {
    await sleep(pause);
    // One change can start several deployments.
    const started = (await history()).filter((it) => !earlier.has(it.transactionId));
    const failed = started.find((it) => it.deployStatus === "FAILURE");
    if (failed) throw new Error(`Deployment ${failed.transactionId} to ${port.switchName} failed`);
    const isDone = started.every((it) => ["SUCCESS", "APPLIED"].includes(it.deployStatus));
    if (isDone && started.some((it) => it.configType === "PORT_CONFIGURATION"))
      return { ...place, deployed: "SUCCESS" };
  }
  throw new Error(`The controller has the change, but ${port.switchName} had not confirmed it after three minutes`);
}
