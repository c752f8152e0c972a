// Reads give the old passphrase, or "[masked]". Neither is sent back or returned.
type Encryption = { method: string; algorithm?: string; mfp?: string };

export default async function ({ ssid, passphrase }: { ssid: string; passphrase: string }) {
  const zones = await paginate({ path: "/rkszones" }, { subdomains: true });
  if (!zones.complete) throw new Error(`Some zones would keep the old passphrase. ${zones.message}`);
  const rotate = async (path: string) => {
    const wlan = await call<{ type: string; encryption: Encryption }>({ path });
    if (!wlan.ok) return "unread";
    const { method, algorithm, mfp } = wlan.body.encryption;
    if (!method.startsWith("WPA") || wlan.body.type.includes("8021X")) return "has no passphrase";
    const encryption = {
      method,
      algorithm: algorithm ?? undefined,
      mfp: mfp ?? undefined,
      passphrase: method === "WPA3" ? undefined : passphrase,
      saePassphrase: method === "WPA3" || method === "WPA23_Mixed" ? passphrase : undefined,
    };
    return (await call({ method: "PATCH", path, body: { encryption } })).ok ? "rotated" : "failed";
  };
  const outcomes: Record<string, string[]> = {};
  const visit = async (zone: Named) => {
    const wlans = await paginate<{ id: string; ssid: string }>({ path: `/rkszones/${zone.id}/wlans` });
    const results = wlans.complete ? [] : ["unread"];
    for (const wlan of wlans.list.filter((wlan) => wlan.ssid === ssid)) {
      results.push(await rotate(`/rkszones/${zone.id}/wlans/${wlan.id}`));
    }
    for (const result of results) outcomes[result] = [...(outcomes[result] ?? []), zone.name];
  };
  await Promise.all(zones.list.map(visit));
  return outcomes;
}
