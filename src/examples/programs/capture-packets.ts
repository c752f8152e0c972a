// The capture is binary, so it goes straight to a file. It cannot be masked, so it needs secrets.
export default async function (input: { apMac: string; captureInterface: string; seconds: number }) {
  const path = `/aps/${input.apMac}/apPacketCapture`;
  const body = { captureInterface: input.captureInterface };
  const started = await call({ method: "POST", path: `${path}/startFileCapture`, body });
  if (!started.ok || dryRun) return started;
  await sleep(input.seconds * 1000);
  const stopped = await call({ method: "POST", path: `${path}/stop` });
  if (!stopped.ok) return stopped;
  for (let tries = 0; tries < 30; tries++) {
    const capture = await call<{ captureState: string }>({ path });
    if (capture.ok && capture.body.captureState === "FileReady") break;
    await sleep(1000);
  }
  return call({ method: "POST", path: `${path}/download`, saveAs: `${input.apMac.replaceAll(":", "")}.pcap` });
}
