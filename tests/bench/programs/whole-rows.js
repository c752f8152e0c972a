const found = [];
for (let page = 1; page <= 10; page++) {
  const reply = await call({ method: "POST", path: "/query/client", body: { page, limit: 1000 } });
  found.push(...reply.body.list.filter((client) => JSON.stringify(client).toLowerCase().includes("ipad")));
}
return { count: found.length, first: found.slice(0, 3) };
