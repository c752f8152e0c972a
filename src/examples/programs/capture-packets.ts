// The capture is binary, so it goes straight to a file. It cannot be masked, so it needs secrets.
export default async function (input: { apMac: string; captureInterface: string; seconds: number }) {
  const apMac = `${input?.apMac}`
    .replace(/[\s:.-]/g, "")
    .replace(/..(?!$)/g, "$&:")
    .toUpperCase();
  if (!/^([0-9A-F]{2}:){5}[0-9A-F]{2}$/.test(apMac)) throw new Error("input.apMac must be a MAC address");
  if (typeof input.captureInterface !== "string" || !input.captureInterface)
    throw new Error("input.captureInterface must be text");
  if (!Number.isInteger(input.seconds) || input.seconds < 1)
    throw new Error("input.seconds must be a whole number above 0");
  const path = `/aps/${apMac}/apPacketCapture`;
  const body = { captureInterface: input.captureInterface };
  const started = await call({ method: "POST", path: `${path}/startFileCapture`, body });
  if (!started.ok || dryRun) return started;
  await sleep(input.seconds * 1000);
  const stopped = await call({ method: "POST", path: `${path}/stop` });
  if (!stopped.ok) return stopped;
  for (let pause = 250; pause <= 16_000; pause *= 2) {
    const capture = await call<{ captureState: string }>({ path });
    if (capture.ok && capture.body.captureState === "FileReady") {
      return call({ method: "POST", path: `${path}/download`, saveAs: `${apMac.replaceAll(":", "")}.pcap` });
    }
    await sleep(pause);
  }
  throw new Error("The capture was not ready in time, and a download now could give an earlier one");
}
