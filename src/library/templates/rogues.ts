const fields = [
  "rogueMac",
  "ssid",
  "type",
  "classification",
  "channel",
  "radio",
  "encryption",
  "lastDetected",
  "detectedByAP",
];
type Row = Record<string, unknown> & { lastDetected: number | null; detectedByAP: { apName: string }[] | null };
const readable = (row: Row) => ({
  ...row,
  lastDetected: row.lastDetected ? new Date(Number(row.lastDetected)).toISOString().replace(/\.\d+/, "") : null,
  detectedByAP: row.detectedByAP?.map((ap) => ap.apName).join(", ") ?? null,
});
await paginate<Row>(
  { method: "POST", path: "/query/roguesInfoList" },
  { fields, onPage: (rows) => emit(rows.map(readable)) },
);
