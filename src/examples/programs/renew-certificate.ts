// Assigning a certificate restarts the web service, and a pinned gateway then refuses the controller until you
// approve the new fingerprint on the Controller page. So this takes two runs: the second deletes the old certificate.
type Input = { name: string; certificate: string; privateKey: string; intermediates: string[]; replaces: string };
type Settings = { serviceCertificates: { service: string; certificate: Named }[] };

export default async function (input: Input) {
  for (const member of ["name", "certificate", "privateKey", "replaces"] as const) {
    if (typeof input?.[member] !== "string" || !input[member]) throw new Error(`input.${member} must be text`);
  }
  const { name, certificate, privateKey, intermediates, replaces } = input;
  if (!Array.isArray(intermediates)) throw new Error("input.intermediates must be a list, which may be empty");
  const path = "/certstore/certificate";
  const [installed, settings] = await Promise.all([paginate({ path }), call<Settings>({ path: "/certstore/setting" })]);
  if (!settings.ok) return settings;
  if (!installed.complete) throw new Error(installed.message);
  let id = installed.list.find((entry) => entry.name === name)?.id;
  if (id) {
    // Last year's certificate under this name would pass for the new one.
    const namesake = await call<{ data: string }>({ path: `${path}/${id}` });
    if (!namesake.ok) return namesake;
    if (namesake.body.data.replace(/\s/g, "") !== certificate.replace(/\s/g, "")) {
      throw new Error(`Another certificate is named ${name}: give the new one a name of its own`);
    }
  } else {
    const body = { name, data: certificate, privateKeyData: privateKey, intermediateData: intermediates };
    const created = await call<{ id: string }>({ method: "POST", path, body });
    if (!created.ok) return created;
    id = created.body.id;
  }

  const uses = settings.body.serviceCertificates;
  if (!uses.some((use) => use.service === "MANAGEMENT_WEB" && use.certificate.id === id)) {
    const body = uses.map(({ service, certificate }) => {
      return { service, certificate: { id: service === "MANAGEMENT_WEB" ? id : certificate.id } };
    });
    const reply = await call({ method: "PATCH", path: "/certstore/setting/serviceCertificates", body });
    // The restart can cut off the answer.
    if (dryRun || (!reply.ok && reply.error !== "network_error")) return reply;
    return {
      id,
      confirmed: reply.ok,
      next: "Approve the new fingerprint if the controller is pinned, then run this again.",
    };
  }
  const old = installed.list.find((entry) => entry.name === replaces);
  const stillUsedBy = uses.filter((use) => use.certificate.id === old?.id).map((use) => use.service);
  const deleted = old && stillUsedBy.length === 0 && (await call({ method: "DELETE", path: `${path}/${old.id}` })).ok;
  return { id, inUse: true, deletedOld: deleted && dryRun ? "planned" : Boolean(deleted), stillUsedBy };
}
