// Prints src/sandbox/worker/intl/locales.json: how Node writes dates and numbers in each English locale.
// A locale lists only what differs from its parent. intl/locale.rs explains the keys.

type Table = Record<string, string>;
type DateOptions = Intl.DateTimeFormatOptions;

const PARENTS: Record<string, string | undefined> = {
  "en-US": undefined,
  "en-CA": "en-US",
  "en-PH": "en-US",
  "en-GB": "en-US",
  "en-IE": "en-GB",
  "en-AU": "en-GB",
  "en-NZ": "en-GB",
  "en-IN": "en-GB",
  "en-SG": "en-GB",
  "en-ZA": "en-GB",
};
const CURRENCIES = "USD EUR GBP CAD AUD NZD INR SGD ZAR PHP JPY CNY CHF".split(" ");
const UNITS = `bit kilobit megabit gigabit terabit byte kilobyte megabyte gigabyte terabyte petabyte kilobit-per-second
  megabit-per-second gigabit-per-second megabyte-per-second millisecond second minute hour day week percent celsius
  meter`.split(/\s+/);
/** Names in use that Node accepts but does not list. */
const ALIASES = `UTC Etc/UTC GMT Asia/Kolkata Asia/Kathmandu Asia/Ho_Chi_Minh Asia/Yangon Europe/Kyiv America/Nuuk
  America/Argentina/Buenos_Aires America/Indiana/Indianapolis US/Eastern US/Central US/Mountain US/Pacific US/Alaska
  US/Hawaii US/Arizona`.split(/\s+/);
const WIDTHS = { "-": undefined, n: "numeric", "2": "2-digit", s: "short", l: "long", o: "shortOffset" } as const;
const STYLES = ["full", "long", "medium", "short"] as const;
/** Every field has one digit, so that padding shows. */
const PROBE = Date.UTC(2003, 1, 4, 5, 6, 7);

/** Lists of names, shared by all locales. */
const names: string[] = [];

function combinations(fields: Record<string, string>): [string, DateOptions][] {
  return Object.entries(fields).reduce<[string, DateOptions][]>(
    (all, [field, widths]) =>
      all.flatMap(([key, options]) =>
        [...widths].map((width): [string, DateOptions] => [
          key + width,
          { ...options, [field]: WIDTHS[width as keyof typeof WIDTHS] },
        ]),
      ),
    [["", {}]],
  );
}

function pattern(locale: string, options: DateOptions): string {
  const format = new Intl.DateTimeFormat(locale, { ...options, timeZone: "America/New_York" });
  const parts = (time: number) => format.formatToParts(time + 5 * 3_600_000);
  const named = (type: string, length: number, time: (index: number) => number) => {
    const name = (_: unknown, index: number) => parts(time(index)).find((part) => part.type === type)?.value;
    const list = Array.from({ length }, name).join("|");
    if (!names.includes(list)) names.push(list);
    return `{${type}:${names.indexOf(list)}}`;
  };
  const field = ({ type, value }: Intl.DateTimeFormatPart) => {
    if (type === "literal") return value.replaceAll("\u202f", " ");
    if (type === "timeZoneName") return value === "EST" || value.startsWith("GMT") ? "{zone}" : "{zone:long}";
    if (type === "weekday") return named(type, 7, (day) => Date.UTC(2003, 1, 2 + day));
    if (type === "dayPeriod") return named(type, 2, (half) => PROBE + half * 12 * 3_600_000);
    if (!/^\d/.test(value)) return named(type, 12, (month) => Date.UTC(2003, month, 4));
    return value.length === 2 ? `{${type}2}` : `{${type}}`;
  };
  return parts(PROBE).map(field).join("");
}

function dates(locale: string): Table {
  const table: Table = {};
  const cycle = (hour12?: boolean) =>
    new Intl.DateTimeFormat(locale, { hour: "numeric", hour12 }).resolvedOptions().hourCycle ?? "";
  Object.assign(table, { cycle: cycle(), "cycle 12": cycle(true), "cycle 24": cycle(false) });
  const clocks = (key: string, options: DateOptions): [string, DateOptions][] => [
    [`${key} 12`, { ...options, hourCycle: "h12" }],
    [`${key} 24`, { ...options, hourCycle: "h23" }],
  ];
  const days = combinations({ weekday: "-sl", year: "-n2", month: "-n2sl", day: "-n2" }).slice(1);
  const times = combinations({ hour: "n2-", minute: "-n2", second: "-n2", timeZoneName: "-slo" })
    .filter(([key]) => /^([n2](--|[n2].).|-[n2][n2]-)$/.test(key))
    .flatMap(([key, options]) => clocks(key, options));
  const dayStyles = STYLES.map((style): [string, DateOptions] => [style, { dateStyle: style }]);
  const timeStyles = STYLES.flatMap((style) => clocks(style, { timeStyle: style }));
  for (const [key, options] of [...times, ...timeStyles]) table[`time ${key}`] = pattern(locale, options);
  for (const [someDays, someTimes] of [
    [days, times],
    [dayStyles, timeStyles],
  ] as const) {
    for (const [day, dayOptions] of someDays) {
      const date = pattern(locale, dayOptions);
      table[`date ${day}`] = date;
      for (const [time, timeOptions] of someTimes) {
        const clock = table[`time ${time}`] ?? "";
        const both = pattern(locale, { ...dayOptions, ...timeOptions })
          .replace(date, "{date}")
          .replace(clock, "{time}");
        table[`join ${day}`] ??= both;
        if (both !== table[`join ${day}`]) table[`join ${day} ${time}`] = both;
      }
    }
  }
  return table;
}

function numbers(locale: string): Table {
  const table: Table = {};
  const format = (value: number, options: Intl.NumberFormatOptions = {}) => value.toLocaleString(locale, options);
  const around = (value: number, options: Intl.NumberFormatOptions) =>
    format(value, options).replace(/\d([\d.,]*\d)?/, "#");
  table.group = format(10_000).charAt(2);
  table.decimal = format(0.5).charAt(1);
  table["group size"] = format(100_000).length === 8 ? "2" : "3";
  for (const currency of CURRENCIES) table[`currency ${currency}`] = around(1, { style: "currency", currency });
  for (const display of ["short", "long", "narrow"] as const) {
    for (const unit of UNITS) {
      const [one, other] = [1, 2].map((value) => around(value, { style: "unit", unit, unitDisplay: display }));
      table[`unit ${unit} ${display}`] = one === other ? `${one}` : `${one}|${other}`;
    }
  }
  for (const compactDisplay of ["short", "long"] as const) {
    const power = (_: unknown, zeros: number) => format(10 ** zeros, { notation: "compact", compactDisplay });
    table[`compact ${compactDisplay}`] = Array.from({ length: 15 }, power).join("|");
  }
  return table;
}

function zoneName(locale: string, timeZone: string, timeZoneName: DateOptions["timeZoneName"], time: number) {
  return new Intl.DateTimeFormat(locale, { timeZone, timeZoneName }).formatToParts(time).at(-1)?.value ?? "";
}

/** Zones with the same offsets and names in winter and summer share an entry, filed under the first of them. */
function zones(tables: Record<string, Table>): Table {
  const seasons = [Date.UTC(2026, 0, 15), Date.UTC(2026, 6, 15)];
  const groups = new Map<string, string[]>();
  for (const zone of [...ALIASES, ...Intl.supportedValuesOf("timeZone")]) {
    const entries = Object.keys(tables).flatMap((locale) =>
      seasons.flatMap((time) =>
        (["short", "long"] as const).map((width) => {
          const offset = zoneName("en", zone, "longOffset", time).slice(3) || "+00:00";
          return [locale, `${offset} ${width}`, zoneName(locale, zone, width, time)] as const;
        }),
      ),
    );
    const group = groups.get(entries.join());
    if (group) group.push(zone);
    else groups.set(entries.join(), [zone]);
    for (const [locale, key, name] of group ? [] : entries) (tables[locale] as Table)[`zone ${zone} ${key}`] = name;
  }
  return Object.fromEntries([...groups.values()].map((group) => [group[0], group.join(" ")]));
}

const tables = Object.fromEntries(Object.keys(PARENTS).map((tag) => [tag, { ...dates(tag), ...numbers(tag) }]));
const zoneGroups = zones(tables);
const locales = Object.entries(PARENTS).map(([tag, parent]) => {
  const inherited = (parent && tables[parent]) || {};
  const own = tables[tag] ?? {};
  // An empty entry cancels an inherited exception.
  const entries = Object.keys({ ...inherited, ...own }).filter((key) => own[key] !== inherited[key]);
  return JSON.stringify({ tag, parent, entries: Object.fromEntries(entries.map((key) => [key, own[key] ?? ""])) });
});
console.log(
  `{"names":${JSON.stringify(names)},\n"zones":${JSON.stringify(zoneGroups)},\n"locales":[\n${locales.join(",\n")}]}`,
);
