// An AP still looks connected just after the request. It is back once its uptime is less than the time since then.
type Summary = { connectionState: string; uptime: number | null };

export default async function (input: { name: string }) {
  if (typeof input?.name !== "string" || !input.name) throw new Error("input.name must be text");
  const name = input.name.normalize().trim();
  const found = await paginate<{ deviceName: string; apMac: string }>(
    { method: "POST", path: "/query/ap", body: { fullTextSearch: { type: "AND", value: name } } },
    { fields: ["deviceName", "apMac"] },
  );
  // A namesake may be among the rows that are missing.
  if (!found.complete) throw new Error(found.message);
  const [ap, ...others] = found.list.filter((ap) => ap.deviceName?.normalize().toLowerCase() === name.toLowerCase());
  if (!ap || others.length > 0) throw new Error(`${ap ? "Several APs are" : "No AP is"} named ${name}`);
  const started = Date.now();
  const seconds = () => Math.ceil((Date.now() - started) / 1000);
  const reply = await call({ method: "PUT", path: `/aps/${ap.apMac}/reboot` });
  if (!reply.ok || dryRun) return reply;
  for (let pause = 250; seconds() < 600; pause = Math.min(pause * 2, 5000)) {
    await sleep(pause);
    const now = await call<Summary>({ path: `/aps/${ap.apMac}/operational/summary` });
    if (now.ok && now.body.connectionState === "Connect" && (now.body.uptime ?? Infinity) <= seconds()) {
      return { ...ap, back: true, seconds: seconds() };
    }
  }
  throw new Error(`${name} was told to reboot, and is not back after ${seconds()} s`);
}
