const fields = [
  "insertionTime",
  "severity",
  "alarmState",
  "category",
  "alarmType",
  "alarmCode",
  "activity",
  "acknowledged",
];
await paginate<Record<string, unknown>>({ method: "POST", path: "/alert/alarm/list" }, { fields, onPage: emit });
