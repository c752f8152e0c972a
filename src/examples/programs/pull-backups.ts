// Backups are large and full of secrets, so each goes straight to a file and never passes through the program.
type SwitchBackup = { id: string; switchId: string; status: string; timestamp: number };

export default async function () {
  const [controller, switches] = await Promise.all([
    paginate<{ id: string; createdOn: number }>({ path: "/configuration" }),
    paginate<SwitchBackup>({ surface: "switchm", method: "POST", path: "/switchconfig" }),
  ]);
  const requests: CallRequest[] = [];
  const [newest] = controller.list.toSorted((a, b) => b.createdOn - a.createdOn);
  if (newest)
    requests.push({ path: "/configuration/download", query: { backupUUID: newest.id }, saveAs: "controller.bak" });
  const oldestFirst = switches.list.filter((it) => it.status === "SUCCESS").sort((a, b) => a.timestamp - b.timestamp);
  for (const [switchId, id] of new Map(oldestFirst.map((backup) => [backup.switchId, backup.id]))) {
    const saveAs = `switch-${switchId.replaceAll(":", "")}.txt`;
    requests.push({ surface: "switchm", path: `/switchconfig/download/${id}`, saveAs });
  }
  const replies = await Promise.all(requests.map((request) => call(request)));
  return {
    complete: controller.complete && switches.complete,
    saved: replies.filter((reply) => reply.ok).length,
    failed: requests.filter((_, index) => !replies[index]?.ok).map((request) => request.saveAs),
  };
}
