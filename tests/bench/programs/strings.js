const prefixes = {};
for (let page = 1; page <= 10; page++) {
  const reply = await call({ method: "POST", path: "/query/client", body: { page, limit: 1000 } });
  for (const { hostname, clientMac, ipAddress } of reply.body.list) {
    const kind = /^([a-z]+)/i.exec(hostname ?? "")?.[1].toLowerCase() ?? "none";
    const random = /^.[26AE]/i.test(clientMac.replaceAll(":", ""));
    const key = `${kind} ${random ? "random" : "fixed"} ${(ipAddress ?? "").split(".").slice(0, 1).join(".")}`;
    prefixes[key] = (prefixes[key] ?? 0) + 1;
  }
}
return Object.entries(prefixes).sort();
