// The rows are counted here, since POST /alert/alarmSummary can give zeros while alarms exist.
type Alarm = { id: string; severity: string; alarmState: string; acknowledged: string; activity: string };

const SEVERITIES = ["Critical", "Major", "Minor", "Warning"];

function countBy<Row>(rows: Row[], key: (row: Row) => string) {
  return Object.fromEntries([...Map.groupBy(rows, key)].map(([name, group]) => [name, group.length]));
}

export default async function (input: { acknowledge: string[]; hours?: number }) {
  const { acknowledge, hours = 24 } = input ?? {};
  if (!Array.isArray(acknowledge) || !acknowledge.every((severity) => SEVERITIES.includes(severity))) {
    throw new Error(`input.acknowledge must be a list of any of ${SEVERITIES.join(", ")}`);
  }
  if (typeof hours !== "number" || hours <= 0) throw new Error("input.hours must be a number above 0");
  const extraTimeRange = { start: Date.now() - hours * 3_600_000, end: Date.now() };
  const [alarms, events] = await Promise.all([
    paginate<Alarm>({ method: "POST", path: "/alert/alarm/list" }),
    paginate<{ eventType: string }>(
      { method: "POST", path: "/alert/event/list", body: { extraTimeRange } },
      { fields: ["eventType"], max: 10_000 },
    ),
  ]);
  const open = alarms.list.filter((alarm) => alarm.alarmState === "Outstanding" && alarm.acknowledged !== "Yes");
  const idList = open.filter((alarm) => acknowledge.includes(alarm.severity)).map((alarm) => alarm.id);
  const sent = idList.length > 0 && (await call({ method: "PUT", path: "/alert/alarm/ack", body: { idList } })).ok;
  return {
    complete: alarms.complete && events.complete,
    open: countBy(open, (alarm) => alarm.severity),
    critical: open.filter((alarm) => alarm.severity === "Critical").map((alarm) => alarm.activity),
    [dryRun ? "planned" : "acknowledged"]: sent ? idList.length : 0,
    events: countBy(events.list, (event) => event.eventType),
  };
}
