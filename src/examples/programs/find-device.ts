// There is no GET for one client. A text search takes its MAC, IP address, host name or user name.
type Client = { clientMac: string; hostname: string; ssid: string; apMac: string; rssi: number; snr: number };
type Session = { clientMac: string; apMac: string; ssid: string; sessionEndTime: number };
type Summary = { name: string; connectionState: string; clientCount: number };

export default async function ({ device }: { device: string }) {
  const body = { fullTextSearch: { type: "AND", value: device.trim() } };
  const newestFirst = { ...body, sortInfo: { sortColumn: "sessionEndTime", dir: "DESC" } };
  const [now, past] = await Promise.all([
    paginate<Client>({ method: "POST", path: "/query/client", body }, { max: 5 }),
    paginate<Session>({ method: "POST", path: "/query/historicalclient", body: newestFirst }, { max: 5 }),
  ]);
  if (!now.ok) throw new Error(now.message);
  const connected = now.list.map(async ({ clientMac, hostname, ssid, apMac, rssi, snr }) => {
    const ap = await call<Summary>({ path: `/aps/${apMac}/operational/summary` });
    const signal = rssi >= -67 && snr >= 25 ? "good" : rssi >= -75 && snr >= 15 ? "fair" : "poor";
    const serving = ap.ok ? { ap: ap.body.name, apClients: ap.body.clientCount } : { ap: apMac };
    return { clientMac, hostname, ssid, rssi, snr, signal, ...serving };
  });
  return {
    connected: await Promise.all(connected),
    earlier: past.list.map(({ clientMac, apMac, ssid, sessionEndTime }) => {
      return { clientMac, apMac, ssid, ended: new Date(sessionEndTime) };
    }),
  };
}
