// An AP still looks connected just after the request. It is back once its uptime is less than the time since then.
type Summary = { connectionState: string; uptime: number };

export default async function ({ name }: { name: string }) {
  const found = await paginate<{ deviceName: string; apMac: string }>(
    { method: "POST", path: "/query/ap", body: { fullTextSearch: { type: "AND", value: name } } },
    { fields: ["deviceName", "apMac"] },
  );
  const [ap, ...others] = found.list.filter((ap) => ap.deviceName?.toLowerCase() === name.toLowerCase());
  if (!ap || others.length > 0)
    throw new Error(found.message ?? `${ap ? "Several APs are" : "No AP is"} named ${name}`);
  const started = Date.now();
  const seconds = () => Math.ceil((Date.now() - started) / 1000);
  const reply = await call({ method: "PUT", path: `/aps/${ap.apMac}/reboot` });
  if (!reply.ok || dryRun) return reply;
  for (let pause = 250; seconds() < 600; pause = Math.min(pause * 2, 5000)) {
    await sleep(pause);
    const now = await call<Summary>({ path: `/aps/${ap.apMac}/operational/summary` });
    if (now.ok && now.body.connectionState === "Connect" && now.body.uptime <= seconds()) {
      return { ...ap, back: true, seconds: seconds() };
    }
  }
  return { ...ap, back: false, seconds: seconds() };
}
