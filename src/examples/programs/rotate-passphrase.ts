// A passphrase is for one customer: a domain with its sub-domains, or else the top domain's own zones.
// Reads give the old passphrase, or "[masked]". Neither is sent back or returned.
type Encryption = { method: string; algorithm?: string; mfp?: string };
type Wlan = { type: string; encryption: Encryption; dpsk: { dpskEnabled: boolean } | null };

export default async function (input: { ssid: string; passphrase: string; domain?: string }) {
  const { ssid, passphrase, domain } = input ?? {};
  if (typeof ssid !== "string" || !ssid) throw new Error("input.ssid must be text");
  if (typeof passphrase !== "string" || !/^[ -~]{8,63}$/.test(passphrase)) {
    throw new Error("input.passphrase must be text of 8 to 63 ASCII characters");
  }
  const all = await zones(domain === undefined ? {} : { domain });
  if (!all.complete) throw new Error(`Some zones would keep the old passphrase. ${all.message}`);
  const customers = Map.groupBy(all.list, (zone) => zone.domain.split(" / ")[0]);
  const chosen = customers.size > 1 ? domain && customers.get(domain) : all.list;
  if (!chosen) throw new Error(`input.domain must name one customer: ${[...customers.keys()].join(", ")}`);

  const rotate = async (path: string) => {
    const wlan = await call<Wlan>({ path });
    if (!wlan.ok) return "unread";
    const { method, algorithm, mfp } = wlan.body.encryption;
    const hasOtherKeys = wlan.body.type.includes("8021X") || wlan.body.dpsk?.dpskEnabled;
    if (!method.startsWith("WPA") || hasOtherKeys) return "has no passphrase";
    const encryption = {
      method,
      algorithm: algorithm ?? undefined,
      mfp: mfp ?? undefined,
      passphrase: method === "WPA3" ? undefined : passphrase,
      saePassphrase: method === "WPA3" || method === "WPA23_Mixed" ? passphrase : undefined,
    };
    const reply = await call({ method: "PATCH", path, body: { encryption } });
    return !reply.ok ? "failed" : dryRun ? "planned" : "rotated";
  };
  const outcomes: Record<string, string[]> = {};
  const visit = async (zone: Named) => {
    const wlans = await paginate<{ id: string; ssid: string }>({ path: `/rkszones/${zone.id}/wlans` });
    const results = wlans.complete ? [] : ["unread"];
    for (const wlan of wlans.list.filter((wlan) => wlan.ssid.normalize() === ssid.normalize())) {
      results.push(await rotate(`/rkszones/${zone.id}/wlans/${wlan.id}`));
    }
    for (const result of results) outcomes[result] = [...(outcomes[result] ?? []), zone.name];
  };
  await Promise.all(chosen.map(visit));
  if (Object.keys(outcomes).length === 0) throw new Error(`None of the ${chosen.length} zones has the SSID ${ssid}`);
  return outcomes;
}
