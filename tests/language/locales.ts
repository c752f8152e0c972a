// Prints src/engine/intl/locales.json: what Node writes and ICU4X does not.
// A locale lists only what differs from its parent. intl/supplement.rs explains the keys.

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
/** Of these, only the default date is listed: it is not their short style, from which ICU4X would make it. */
const OTHERS = `de-DE de-AT de-CH nl-NL nl-BE pl-PL cs-CZ da-DK nb-NO es-MX tr-TR ja-JP ko-KR hi-IN id-ID
  vi-VN`.split(/\s+/);
const CURRENCIES = "USD EUR GBP CAD AUD NZD INR SGD ZAR PHP JPY CNY CHF".split(" ");
const UNITS = `bit kilobit megabit gigabit terabit byte kilobyte megabyte gigabyte terabyte petabyte kilobit-per-second
  megabit-per-second gigabit-per-second megabyte-per-second percent celsius meter`.split(/\s+/);
/** The zones to which ICU4X gives another English name than Node. */
const ZONES = `GMT Etc/GMT Europe/London Europe/Dublin Europe/Guernsey Europe/Isle_of_Man Europe/Jersey Pacific/Honolulu
  Pacific/Apia Pacific/Midway Pacific/Pago_Pago America/Coyhaique America/Punta_Arenas Asia/Urumqi
  Indian/Kerguelen`.split(/\s+/);
const WIDTHS = { "-": undefined, n: "numeric", "2": "2-digit", s: "short", l: "long", o: "shortOffset" } as const;
const STYLES = ["full", "long", "medium", "short"] as const;
/** Every field has one digit, so that padding shows. */
const PROBE = Date.UTC(2003, 1, 4, 5, 6, 7);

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

/** CLDR's pattern, with each field in angle brackets, so that one pattern can be found in another. */
function pattern(locale: string, options: DateOptions): string {
  const format = new Intl.DateTimeFormat(locale, { ...options, timeZone: "America/New_York" });
  const parts = format.formatToParts(PROBE + 5 * 3_600_000);
  const letters = ({ type, value }: Intl.DateTimeFormatPart) => {
    if (type === "timeZoneName") return value === "EST" || value.startsWith("GMT") ? "z" : "zzzz";
    if (type === "dayPeriod") return "a";
    if (type === "weekday") return value === "Tuesday" ? "EEEE" : "E";
    if (type === "month" && !/^\d/.test(value)) return monthLetters(format, value);
    return (type === "month" ? "M" : type.charAt(0)).repeat(value.length === 2 ? 2 : 1);
  };
  return parts.map((part) => (part.type === "literal" ? part.value : `<${letters(part)}>`)).join("");
}

/** Some locales shorten September in one way within a date, and in another alone. */
function monthLetters(format: Intl.DateTimeFormat, february: string): string {
  if (february === "February") return "MMMM";
  const names = (one: Intl.DateTimeFormat) =>
    [5, 6, 8].map((month) => one.formatToParts(Date.UTC(2003, month, 4)).find(({ type }) => type === "month")?.value);
  const inDate = new Intl.DateTimeFormat(format.resolvedOptions().locale, { month: "short", day: "numeric" });
  return `${names(format)}` === `${names(inDate)}` ? "MMM" : "LLL";
}

function inCldrSyntax(table: Table): Table {
  const rewritten = (text: string) =>
    text.replaceAll("\u202f", " ").replace(/<(\w+)>|[a-z]+/gi, (word, field) => field ?? `'${word}'`);
  return Object.fromEntries(Object.entries(table).map(([key, text]) => [key, rewritten(text)]));
}

function dates(locale: string): Table {
  const table: Table = {};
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
          .replace(date, "{1}")
          .replace(clock, "{0}");
        table[`join ${day}`] ??= both;
        if (both !== table[`join ${day}`]) table[`join ${day} ${time}`] = both;
      }
    }
  }
  return inCldrSyntax(table);
}

function units(locale: string): Table {
  const table: Table = {};
  for (const currency of CURRENCIES) {
    table[`currency ${currency}`] = (1).toLocaleString(locale, { style: "currency", currency }).replace(/1[.,0]*/, "#");
  }
  for (const unitDisplay of ["short", "long", "narrow"] as const) {
    for (const unit of UNITS) {
      const around = (value: number) =>
        value.toLocaleString(locale, { style: "unit", unit, unitDisplay }).replace(/\d/, "#");
      table[`unit ${unit} ${unitDisplay}`] = around(1) === around(2) ? around(1) : `${around(1)}|${around(2)}`;
    }
  }
  return table;
}

function names(locale: string): Table {
  const part = (type: string, options: DateOptions, time: number) =>
    new Intl.DateTimeFormat(locale, { timeZone: "UTC", ...options })
      .formatToParts(time)
      .find((one) => one.type === type)?.value ?? "";
  const month = (_: unknown, index: number) => part("month", { month: "short", day: "numeric" }, Date.UTC(2003, index));
  const half = (hour: number) => part("dayPeriod", { hour: "numeric", hour12: true }, hour * 3_600_000);
  const table: Table = {
    "names MMM": Array.from({ length: 12 }, month).join("|"),
    "names a": [5, 17].map(half).join("|"),
  };
  for (const timeZone of ZONES) {
    for (const time of [Date.UTC(2026, 0, 15), Date.UTC(2026, 6, 15)]) {
      const seconds = (Date.parse(`${new Date(time).toLocaleString("sv-SE", { timeZone })}Z`) - time) / 1000;
      for (const timeZoneName of ["short", "long"] as const) {
        const key = `zone ${timeZone} ${seconds} ${timeZoneName}`.toLowerCase();
        table[key] = part("timeZoneName", { timeZone, timeZoneName }, time);
      }
    }
  }
  return table;
}

const tables = Object.fromEntries(
  Object.keys(PARENTS).map((tag) => [tag, { ...dates(tag), ...names(tag), ...units(tag) }]),
);
const english = Object.entries(PARENTS).map(([tag, parent]) => {
  const inherited = (parent && tables[parent]) || {};
  const own = tables[tag] ?? {};
  // An empty entry cancels an inherited exception.
  const entries = Object.keys({ ...inherited, ...own }).filter((key) => own[key] !== inherited[key]);
  return { tag, parent, entries: Object.fromEntries(entries.map((key) => [key, own[key] ?? ""])) };
});
const others = OTHERS.map((tag) => ({ tag, entries: inCldrSyntax({ "date -nnn": pattern(tag, {}) }) }));
console.log(`[${[...english, ...others].map((locale) => JSON.stringify(locale)).join(",\n")}]`);
