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
type Row = Record<string, unknown> & { insertionTime: number | null };
const readable = (row: Row) => ({
  ...row,
  insertionTime: row.insertionTime ? new Date(Number(row.insertionTime)).toISOString().replace(/\.\d+/, "") : null,
});
await paginate<Row>(
  { method: "POST", path: "/alert/alarm/list" },
  { fields, onPage: (rows) => emit(rows.map(readable)) },
);
