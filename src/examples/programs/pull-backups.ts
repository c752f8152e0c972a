// Backups are large and full of secrets, so each goes straight to a file and never passes through the program.
// A switch's backup holds only the switch's name, which two may share, so each switch is asked for its own.
type SwitchBackup = { id: string; status: string; timestamp: number };

export default async function () {
  const outcome = { saved: 0, failed: [] as string[], noBackup: [] as string[] };
  const pull = async (saveAs: string, listed: { complete: boolean }, request: CallRequest | undefined) => {
    // The newest may be among those that could not be listed.
    if (!listed.complete) outcome.failed.push(saveAs);
    else if (!request) outcome.noBackup.push(saveAs);
    else if ((await call({ ...request, saveAs })).ok) outcome.saved++;
    else outcome.failed.push(saveAs);
  };
  const pullController = async () => {
    const backups = await paginate<{ id: string; createdOn: number }>({ path: "/configuration" });
    const [newest] = backups.list.toSorted((a, b) => b.createdOn - a.createdOn);
    await pull(
      "controller.bak",
      backups,
      newest && { path: "/configuration/download", query: { backupUUID: newest.id } },
    );
  };
  const pullSwitch = async ({ id }: { id: string }) => {
    const body = { extraFilters: [{ type: "SWITCH", value: id }] };
    const backups = await paginate<SwitchBackup>({ surface: "switchm", method: "POST", path: "/switchconfig", body });
    const [newest] = backups.list.filter((it) => it.status === "SUCCESS").sort((a, b) => b.timestamp - a.timestamp);
    const name = `switch-${id.replaceAll(":", "")}.txt`;
    await pull(name, backups, newest && { surface: "switchm", path: `/switchconfig/download/${newest.id}` });
  };
  const switches = await paginate<{ id: string }>({ surface: "switchm", method: "POST", path: "/switch" });
  await Promise.all([pullController(), ...switches.list.map(pullSwitch)]);
  return { complete: switches.complete && outcome.failed.length === 0, ...outcome };
}
