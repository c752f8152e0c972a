const seen = new Map();
for (let page = 1; page <= 10; page++) {
  const reply = await call({ method: "POST", path: "/query/client", body: { page, limit: 1000 } });
  for (const client of reply.body.list) {
    for (const [field, value] of Object.entries(client)) {
      if (!seen.has(field)) seen.set(field, new Map());
      const counts = seen.get(field);
      counts.set(value, (counts.get(value) ?? 0) + 1);
    }
  }
}
return [...seen].map(([field, counts]) => [field, counts.size]);
