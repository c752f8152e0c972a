// There is no GET for one client. A text search takes its MAC, IP address, host name or user name, but also finds
// parts of them: 10.0.0.1 finds 10.0.0.17. So rows that only resemble the device are counted and left out.
type Device = {
  clientMac: string;
  ipAddress: string;
  hostname: string;
  userName?: string;
  ssid: string;
  apMac: string;
};
type Client = Device & { rssi: number | null; snr: number | null };
type Session = Device & { sessionEndTime: number };
type Summary = { name: string; connectionState: string; clientCount: number };

function judge({ rssi, snr }: Client) {
  if (!rssi || snr === null) return "unknown";
  return rssi >= -67 && snr >= 25 ? "good" : rssi >= -75 && snr >= 15 ? "fair" : "poor";
}

export default async function (input: { device: string }) {
  if (typeof input?.device !== "string" || !input.device.trim()) throw new Error("input.device must be text");
  const typed = input.device.normalize().trim();
  const isMac = /^(\p{AHex}{2}([:-]\p{AHex}{2}){5}|\p{AHex}{4}([.-]?\p{AHex}{4}){2})$/u.test(typed);
  const device = isMac
    ? typed
        .replace(/[:.-]/g, "")
        .replace(/..(?!$)/g, "$&:")
        .toUpperCase()
    : typed;
  const isIt = (row: Device) =>
    [row.clientMac, row.ipAddress, row.hostname, row.userName].some(
      (name) => name?.toLowerCase() === device.toLowerCase(),
    );

  const body = { fullTextSearch: { type: "AND", value: device } };
  const newestFirst = { ...body, sortInfo: { sortColumn: "sessionEndTime", dir: "DESC" } };
  const [now, past] = await Promise.all([
    paginate<Client>({ method: "POST", path: "/query/client", body }),
    paginate<Session>({ method: "POST", path: "/query/historicalclient", body: newestFirst }, { max: 1000 }),
  ]);
  if (!now.ok) throw new Error(now.message);
  const connected = now.list.filter(isIt).map(async (client) => {
    const { clientMac, hostname, ssid, apMac, rssi, snr } = client;
    const ap = await call<Summary>({ path: `/aps/${apMac}/operational/summary` });
    const serving = ap.ok ? { ap: ap.body.name, apClients: ap.body.clientCount } : { ap: apMac };
    return { clientMac, hostname, ssid, rssi, snr, signal: judge(client), ...serving };
  });
  const earlier = past.list.filter(isIt).slice(0, 5);
  return {
    complete: now.complete && past.ok,
    connected: await Promise.all(connected),
    onlySimilar: now.list.length - connected.length,
    earlier: earlier.map(({ clientMac, apMac, ssid, sessionEndTime }) => {
      return { clientMac, apMac, ssid, ended: new Date(sessionEndTime) };
    }),
  };
}
