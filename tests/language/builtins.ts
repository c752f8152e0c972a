// A program that runs both in Node and in the sandbox. Each must give the same results and the same logs.

const results: Record<string, unknown> = {};

async function check(name: string, work: () => unknown): Promise<void> {
  try {
    results[name] = await work();
  } catch (error) {
    results[name] = `throws ${(error as Error).name}`;
  }
}

const LOCALES = [undefined, ..."CA PH GB IE AU NZ IN SG ZA".split(" ").map((region) => `en-${region}`)];

async function dates(): Promise<void> {
  const times = ["2027-01-02T00:05:09.040Z", "2026-09-23T12:30:00Z", "2026-06-30T23:59:59.999Z"].map(
    (t) => new Date(t),
  );
  const choices: Intl.DateTimeFormatOptions[] = [
    {},
    { hour12: false },
    { hour12: true },
    { hourCycle: "h23" },
    { hourCycle: "h24", hour: "numeric", minute: "numeric" },
    { timeZone: "America/Los_Angeles", timeZoneName: "short" },
    { timeZone: "europe/london", timeZoneName: "long" },
    { timeZone: "Asia/Kolkata", timeZoneName: "shortOffset" },
    { timeZone: "America/St_Johns", timeZoneName: "longOffset" },
    { timeZoneName: "short" },
    { timeZone: "+05:30" },
    { month: "long" },
    { month: "short", day: "numeric" },
    { weekday: "long", year: "numeric", month: "long", day: "numeric" },
    { weekday: "short", hour: "2-digit", minute: "2-digit" },
    { year: "2-digit", month: "short", day: "2-digit", hour: "numeric" },
    {
      year: "numeric",
      month: "2-digit",
      day: "2-digit",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
      hour12: false,
    },
    { hour: "numeric", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3 },
    { minute: "2-digit", second: "2-digit" },
    { dateStyle: "medium" },
    { timeStyle: "short" },
    { dateStyle: "full", timeStyle: "full", timeZone: "Australia/Sydney" },
    { dateStyle: "short", timeStyle: "long", hour12: false, timeZone: "Europe/Berlin" },
    { dateStyle: "long", timeStyle: "medium" },
    { timeZone: "Mars/Olympus" },
  ];
  for (const locale of LOCALES) {
    for (const options of choices) {
      const name = `${locale} ${JSON.stringify(options)}`;
      const isStyled = options.dateStyle || options.timeStyle;
      const methods = isStyled ? [] : (["toLocaleString", "toLocaleDateString", "toLocaleTimeString"] as const);
      for (const method of methods)
        await check(`${method} ${name}`, () => times.map((time) => time[method](locale, options)));
      await check(`DateTimeFormat ${name}`, () => times.map(new Intl.DateTimeFormat(locale, options).format));
    }
  }
  for (const timeZone of [
    "Asia/Shanghai",
    "Asia/Tokyo",
    "US/Eastern",
    "America/Phoenix",
    "Europe/Dublin",
    "Africa/Lagos",
    "US/Hawaii",
    "GMT",
  ]) {
    await check(timeZone, () => times.map((time) => time.toLocaleString("en-US", { timeZone, timeZoneName: "short" })));
  }
  await check("invalid date", () => new Date(Number.NaN).toLocaleString());
  await check("invalid time", () => new Intl.DateTimeFormat().format(Number.NaN));
  await check("default locale", () => times[0]?.toLocaleString("default", { month: "long" }));
  await check("parts", () =>
    new Intl.DateTimeFormat("en-GB", { dateStyle: "full", timeStyle: "medium" }).formatToParts(0),
  );
  await check("own zone", () => Intl.DateTimeFormat().resolvedOptions().timeZone);
}

async function numbers(): Promise<void> {
  const values = [
    0, -0, 1, -1, 0.5, 1.005, 2.5, -0.0004, 0.07, 999.9996, 1234, -15_500, 999_999, 1_234_567.891, 1e21, 1.5e-7,
  ];
  const choices: Intl.NumberFormatOptions[] = [
    {},
    { maximumFractionDigits: 0 },
    { minimumFractionDigits: 2, maximumFractionDigits: 2 },
    { minimumFractionDigits: 5 },
    { minimumIntegerDigits: 2, useGrouping: false },
    { maximumSignificantDigits: 3 },
    { minimumSignificantDigits: 2, maximumSignificantDigits: 4 },
    { style: "percent" },
    { style: "percent", maximumFractionDigits: 1, signDisplay: "exceptZero" },
    { style: "currency", currency: "USD" },
    { style: "currency", currency: "eur", maximumFractionDigits: 0 },
    { style: "currency", currency: "JPY", signDisplay: "always" },
    { style: "unit", unit: "megabit-per-second" },
    { style: "unit", unit: "gigabyte", unitDisplay: "long", maximumFractionDigits: 1 },
    { style: "unit", unit: "hour", unitDisplay: "narrow" },
    { notation: "compact" },
    { notation: "compact", maximumFractionDigits: 1 },
    { minimumFractionDigits: 3, maximumFractionDigits: 1 },
    ...["floor", "ceil", "trunc", "expand", "halfEven"].map((roundingMode) => ({
      roundingMode,
      maximumFractionDigits: 0,
    })),
  ] as Intl.NumberFormatOptions[];
  for (const locale of LOCALES) {
    for (const options of choices) {
      await check(`${locale} ${JSON.stringify(options)}`, () =>
        values.map(new Intl.NumberFormat(locale, options).format),
      );
    }
  }
  await check("long compact", () =>
    values.map((n) => n.toLocaleString("en", { notation: "compact", compactDisplay: "long" })),
  );
  await check("odd numbers", () => [Number.NaN, -Infinity, 2n ** 70n].map((value) => value.toLocaleString()));
  await check("array", () => [1234.5, null, new Date(0)].toLocaleString("en-GB"));
}

/** The choices for which docs/guides/programs.md promises what Node gives. */
async function otherLanguages(): Promise<void> {
  const times = ["2027-01-02T10:05:09Z", "2026-09-23T23:30:00Z"].map((time) => new Date(time));
  const values = [0, -1, 0.5, 2, 5, 1234, -15_500, 999_999, 1_234_567.891];
  const words = "Zürich zebra Ärzte apa Öl ob Ångström ñu nz chata hrad Łódź ılık İz ёж яма 北京 上海 あ ア 가".split(
    " ",
  );
  const locales = `de de-DE de-AT de-CH fr-FR fr-CA es-ES es-MX it-IT pt-BR nl-NL sv-SE da-DK nb-NO fi-FI pl-PL cs-CZ
    ru-RU uk-UA tr-TR ja-JP ko-KR zh-CN zh-TW hi-IN id-ID vi-VN he-IL ar-EG xx`.split(/\s+/);
  const dateChoices: Intl.DateTimeFormatOptions[] = [{}, { month: "long" }, { weekday: "short" }];
  const numberChoices: Intl.NumberFormatOptions[] = [
    {},
    { minimumFractionDigits: 2, signDisplay: "always" },
    { notation: "compact" },
    { notation: "compact", compactDisplay: "long" },
  ];
  for (const locale of locales) {
    for (const options of dateChoices) {
      await check(`date ${locale} ${JSON.stringify(options)}`, () =>
        times.map((time) => time.toLocaleDateString(locale, options)),
      );
    }
    for (const options of numberChoices) {
      await check(`${locale} ${JSON.stringify(options)}`, () =>
        values.map(new Intl.NumberFormat(locale, options).format),
      );
    }
    await check(`order ${locale}`, () => words.toSorted((left, right) => left.localeCompare(right, locale)));
  }
  for (const locale of ["de-DE", "fr-FR", "es-ES", "it-IT", "pt-BR", "nl-NL", "sv-SE", "ru-RU", "ja-JP", "zh-CN"]) {
    for (const options of [
      {},
      { timeZone: "Europe/Berlin", hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 2 },
      { weekday: "long", year: "numeric", month: "long", day: "numeric" },
      { year: "numeric", month: "short", day: "numeric" },
      { year: "numeric", month: "2-digit", day: "2-digit" },
      { dateStyle: "medium", timeStyle: "short" },
    ] as const) {
      await check(`time ${locale} ${JSON.stringify(options)}`, () =>
        times.map((time) => time.toLocaleString(locale, options)),
      );
    }
    for (const options of [
      { style: "percent" },
      { style: "currency", currency: "EUR" },
      { style: "unit", unit: "hour", unitDisplay: "long" },
    ] as const) {
      await check(`${locale} ${JSON.stringify(options)}`, () =>
        values.map((value) => value.toLocaleString(locale, options)),
      );
    }
  }
  await check("phone book", () => words.toSorted(new Intl.Collator("de-u-co-phonebk").compare));
  await check("tag's digits and cycle", () => times[1]?.toLocaleTimeString("ar-EG-u-nu-latn-hc-h23"));
  await check("narrow", () => times[0]?.toLocaleString("en-US", { month: "narrow" }));
  await check("malformed tag", () => (1).toLocaleString("de DE"));
}

async function collation(): Promise<void> {
  const words = "AP-10 ap-2 AP-2 AP_02 ap 2 Zone zone zoné Éclair eclair 10 9 _x ß ss 东 😀 a-b ab".split(" ");
  const choices: Intl.CollatorOptions[] = [
    {},
    { numeric: true },
    { numeric: true, sensitivity: "base" },
    { sensitivity: "accent" },
    { sensitivity: "case" },
    { caseFirst: "upper" },
    { ignorePunctuation: true },
  ];
  for (const options of choices) {
    const row = (left: string) => words.map((right) => left.localeCompare(right, undefined, options)).join();
    await check(`localeCompare ${JSON.stringify(options)}`, () => words.map(row));
  }
  await check("Collator", () => words.toSorted(new Intl.Collator(["en-GB"], { numeric: true }).compare));
  await check("numeric tag", () => words.toSorted((left, right) => left.localeCompare(right, "en-u-kn-true")));
}

async function urls(): Promise<void> {
  const parts = (u: URL) => [
    u.href,
    u.origin,
    u.protocol,
    u.username,
    u.password,
    u.host,
    u.hostname,
    u.port,
    u.pathname,
    u.search,
    u.hash,
    [...u.searchParams],
  ];
  for (const text of [
    "HTTPS://u:p@Bücher.example:8443/a/../b c?x=1&y=é+%ZZ#h",
    "http://[2001:db8::1]:80",
    "mailto:a@b",
    "/a",
    "",
  ]) {
    await check(`URL ${text}`, () => parts(new URL(text)));
    await check(`based URL ${text}`, () => [URL.canParse(text), new URL(text, "https://h.example/p/q?r")]);
  }
  await check("URL changes", () => {
    const url = new URL("https://h.example/?a=1");
    const { searchParams } = url;
    Object.assign(url, {
      port: "8443",
      pathname: "x y",
      hash: "top",
      hostname: "i.example",
      protocol: "http",
      search: "b=2",
    });
    searchParams.append("c", "d &é");
    const full = parts(url);
    for (const name of ["b", "c"]) searchParams.delete(name);
    return [full, url.href];
  });
  await check("URLSearchParams", () => {
    const query = new URLSearchParams("?b=1&a=2&b=3&c&=d&e=%E2%82");
    const before = [
      query.get("b"),
      query.getAll("b"),
      query.get("z"),
      query.has("b", "3"),
      query.size,
      [...query.keys()],
    ];
    query.set("b", "~*'\ud800");
    query.sort();
    return [
      before,
      `${query}`,
      Object.fromEntries(query),
      `${new URLSearchParams({ n: "1 2" })}`,
      `${new URLSearchParams([["a", "b"]])}`,
    ];
  });
}

async function others(): Promise<void> {
  await check("encode", () => [...new TextEncoder().encode("aé😀\ud800")]);
  await check("encodeInto", () => new TextEncoder().encodeInto("a😀é", new Uint8Array(6)));
  const bytes = new Uint8Array([0xef, 0xbb, 0xbf, 0x61, 0xf0, 0x9f, 0x98, 0x80, 0xff, 0xe2, 0x82]);
  await check("decode", () => [
    new TextDecoder().decode(bytes),
    new TextDecoder("UTF8", { ignoreBOM: true }).decode(bytes.buffer),
  ]);
  await check("fatal", () => new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  await check("stream", () => {
    const decoder = new TextDecoder();
    return (
      [...bytes].map((_, at) => decoder.decode(bytes.subarray(at, at + 1), { stream: true })).join("") +
      decoder.decode()
    );
  });
  await check("clone", () => {
    const shared = { n: 1 };
    const from = {
      shared,
      map: new Map([[shared, new Set([shared])]]),
      at: new Date(5),
      re: /a/g,
      bytes: bytes.subarray(3, 5),
      error: new RangeError("r", { cause: 1 }),
      self: {},
    };
    from.self = from;
    const to = structuredClone(from);
    return [
      to.self === to,
      to.shared !== shared,
      to.map.get(to.shared)?.has(to.shared),
      to.at,
      `${to.re}`,
      [...to.bytes],
      `${to.error}`,
      to.error.cause,
    ];
  });
  await check("clone of __proto__", () => structuredClone(JSON.parse('{"__proto__":{"a":[1,null]}}')));
  await check("clone of a function", () => structuredClone({ run() {} }));
  await check("uuid", () => [
    /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()),
    new Set([crypto.randomUUID(), crypto.randomUUID()]).size,
  ]);
  await check("random", () => new Set(crypto.getRandomValues(new Uint32Array(64))).size > 60);
  await check("random floats", () => crypto.getRandomValues(new Float32Array(1) as never));
  await check("too much randomness", () => crypto.getRandomValues(new Uint8Array(65_537)));
  await check("timers", async () => {
    const seen: unknown[] = [];
    clearTimeout(setTimeout(() => seen.push("cleared"), 0));
    await new Promise((done) => {
      const interval = setInterval(() => {
        if (seen.push("tick") < 3) return;
        clearInterval(interval);
        setTimeout(done, 10);
      }, 1);
    });
    return [seen, await new Promise((done) => setTimeout(done, 1, "passed on"))];
  });
}

/** Long arrays are sorted by a guess at the comparator's key, which must never show. */
async function sorting(): Promise<void> {
  let seed = 1;
  const random = (below: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  const items = Array.from({ length: 500 }, (_, id) => ({
    id,
    rx: [random(50) - 25, -0, 0.5, 1e300][random(4)] as number,
    tx: random(3) ? random(9) : undefined,
    name: `${["ap", "AP", "Äp", "b"][random(4)]}-${random(120)}`,
    pair: [`${random(30)}`, random(30)] as const,
    big: BigInt(random(40)),
  }));
  type Item = (typeof items)[number];
  // biome-ignore lint/suspicious/noShadowRestrictedNames: the guess sees the global one
  const Math = { abs: (value: number) => -value };
  const comparators: ((a: Item, b: Item) => number)[] = [
    (a, b) => a.rx - b.rx,
    (a, b) => b.rx - a.rx,
    (b, a) => b.pair[1] - a.pair[1],
    (a, b) => (b.tx ?? 0) + b.id - ((a.tx ?? 0) + a.id),
    (a, b) => (a.tx || 0) - (b.tx || 0) || b.rx - a.rx,
    (a, b) => Number(a.big - b.big),
    (a, b) => Math.abs(a.rx) - Math.abs(b.rx),
    (a, b) => -(a.rx - b.rx),
    (a, b) => a.name.length - b.name.length || a.name.localeCompare(b.name),
    (a, b) => a.name.localeCompare(b.name),
    (a, b) => b.name.localeCompare(a.name, "en", { numeric: true, sensitivity: "base" }),
    (a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)),
    (a, b) => {
      return b.pair[1] - a.pair[1];
    },
    (a, b) => (a as unknown as { no: Item }).no.rx - b.rx,
  ];
  for (const [index, compare] of comparators.entries()) {
    const ids = (sorted: (Item | undefined)[]) => Array.from(sorted, (item) => item?.id).join();
    await check(`sort ${index}`, () => [ids([...items].sort(compare)), ids(items.toSorted(compare)), ids(items)]);
    await check(`sort ${index} with gaps`, () => ids([undefined as never, ...items].concat(Array(2)).sort(compare)));
  }
  await check("sort when frozen", () => (Object.freeze([...items]) as Item[]).sort(comparators[0]));
}

function logs(): void {
  class Zone {
    name = "it's";
  }
  console.log("text", 1, -0, 2n, null, undefined, Symbol("s"), [], {}, logs, new Date(0), /a/g);
  console.log({ a: [1, { "b-c": 'x"\n' }], d: new Map([["k", new Set([1])]]), e: new Zone(), f: new Uint8Array(2) });
  console.log(Array.from({ length: 102 }, (_, index) => index));
  console.log("%s has %d APs (%i%%, %f) %j %O%c", "HQ", "12", 9.9, "1.5x", { a: 1 }, { b: 2 }, "css", "extra");
  console.log("100% %s");
  console.log("%s and %s", "one");
  console.log();
}

export default async function main(): Promise<Record<string, unknown>> {
  for (const subject of [dates, numbers, otherLanguages, collation, sorting, urls, others, logs]) await subject();
  return results;
}
