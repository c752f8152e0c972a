// Three changes a room. What exists is skipped, so a run that stops is resumed by running it again.
// Each WLAN gets a random passphrase, which a token with secrets can read.
type Group = Named & { members: { id: string }[] | null };

export default async function (input: { zone: string; firstRoom: number; rooms: number }) {
  if (typeof input?.zone !== "string" || !input.zone) throw new Error("input.zone must be text");
  if (!Number.isInteger(input.firstRoom)) throw new Error("input.firstRoom must be a whole number");
  if (!Number.isInteger(input.rooms) || input.rooms < 1) throw new Error("input.rooms must be a whole number above 0");
  const [zone] = (await zones({ name: input.zone })).list;
  const base = `/rkszones/${zone.id}`;
  const [wlans, groups] = await Promise.all([
    paginate({ path: `${base}/wlans` }),
    paginate<Group>({ path: `${base}/wlangroups` }),
  ]);
  if (!wlans.complete || !groups.complete) throw new Error(wlans.message ?? groups.message);

  const create = async (path: string, body: object) => {
    const reply = await call<{ id: string }>({ method: "POST", path: base + path, body });
    return reply.ok ? reply.body.id : undefined;
  };
  const furnish = async (name: string) => {
    const passphrase = crypto.getRandomValues(new Uint8Array(8)).toHex();
    const settings = { name, ssid: name, encryption: { method: "WPA2", algorithm: "AES", passphrase } };
    const id = wlans.list.find((wlan) => wlan.name === name)?.id ?? (await create("/wlans", settings));
    const group = groups.list.find((group) => group.name === name);
    if (group?.members?.some((member) => member.id === id)) return true;
    const groupId = id && (group?.id ?? (await create("/wlangroups", { name })));
    if (!groupId) return false;
    return (await call({ method: "POST", path: `${base}/wlangroups/${groupId}/members`, body: { id } })).ok;
  };
  const names = Array.from({ length: input.rooms }, (_, index) => `Room ${input.firstRoom + index}`);
  const done = await Promise.all(names.map(furnish));
  return {
    [dryRun ? "planned" : "ready"]: done.filter(Boolean).length,
    unfinished: names.filter((_, index) => !done[index]),
  };
}
