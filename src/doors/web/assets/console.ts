// The console. Whatever comes from a controller or a program reaches the page through `make`, and so only as text.

type Row = Record<string, unknown>;

interface Report {
  result?: unknown;
  error?: { code: string; message: string; advice?: string; line?: number; column?: number };
  partial?: boolean;
  logs?: string[];
  warnings?: string[];
  calls?: { total: number; failed?: Row[]; changes?: Row[]; change_counts?: Row[] };
  quota?: { remaining_today: number; daily_limit: number };
  files?: { id: string; name: string; partial?: boolean; dry_run?: boolean }[];
  run_id?: string;
  status?: string;
}

interface Endpoint {
  surface: string;
  method: string;
  path: string;
  summary: string;
  changes: boolean;
}

interface Listing<Item> {
  count: number;
  results: Item[];
}

const byId = <Found = HTMLElement>(id: string) => document.getElementById(id) as Found;
const code = byId<HTMLTextAreaElement>("code");

function make<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, classes: string, ...children: (Node | string)[]) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  made.append(...children);
  return made;
}

function button(label: string, onClick: () => void): HTMLElement {
  const made = make("button", "small", label);
  made.addEventListener("click", onClick);
  return made;
}

function link(label: string, href: string): HTMLElement {
  return Object.assign(make("a", "", label), { href });
}

async function send(toolArguments: Row, access = ""): Promise<Report> {
  const token = document.querySelector<HTMLMetaElement>("meta[name=csrf-token]")?.content ?? "";
  const request = { method: "POST", headers: { "x-csrf-token": token }, body: JSON.stringify(toolArguments) };
  try {
    let report: Report = await (await fetch(`/api/v1/runs?${access}&wait=0`, request)).json();
    if (report.status === "running") byId("summary").append(link("Watch or cancel", `/runs/${report.run_id}`));
    while (report.status === "running") report = await (await fetch(`/api/v1/runs/${report.run_id}?wait=20`)).json();
    return report;
  } catch {
    const message = "The gateway did not answer. The Activity page shows whether the program ran.";
    return { error: { code: "network_error", message } };
  }
}

// The editor

function numberLines(): void {
  const lines = code.value.split("\n");
  byId("gutter").textContent = lines.map((_, index) => index + 1).join("\n");
  code.rows = Math.min(Math.max(lines.length + 1, 9), 26);
}

function write(program: string): void {
  code.focus();
  code.select();
  // The one way to replace the text that Ctrl+Z can undo.
  document.execCommand("insertText", false, program);
  code.setSelectionRange(0, 0);
  code.scrollTo(0, 0);
}

function selectLine(line: number): void {
  const lines = code.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  code.focus();
  code.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  code.scrollTop = ((line - 3) * code.scrollHeight) / (lines.length + 1);
}

// The outcome

const isRow = (value: unknown): value is Row => typeof value === "object" && value !== null && !Array.isArray(value);
const isRows = (value: unknown): value is unknown[] => Array.isArray(value) && isRow(value[0]);
const asText = (value: unknown, indent = 0) =>
  typeof value === "string" ? value : JSON.stringify(value, null, indent);
const counted = (count: number, noun: string) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
const titled = (title: string, content: Node) => make("div", "part", make("h3", "", title), content);

function table(rows: unknown[]): HTMLElement {
  const names = [...new Set(rows.filter(isRow).flatMap(Object.keys))];
  const cell = (value: unknown) => make("td", "", asText(value ?? ""));
  const cells = (row: unknown) =>
    isRow(row) ? names.map((name) => cell(Object.hasOwn(row, name) ? row[name] : "")) : [cell(row)];
  const head = make("thead", "", make("tr", "", ...names.map((name) => make("th", "", name))));
  const body = make("tbody", "", ...rows.map((row) => make("tr", "", ...cells(row))));
  const box = make("div", "table", make("table", "", head, body));
  box.tabIndex = 0;
  return box;
}

function copyable(value: unknown): HTMLElement {
  const copy = make("button", "small", "Copy");
  copy.dataset.copy = "";
  return make("div", "copy", make("pre", "", asText(value, 2)), copy);
}

/** Lists of objects become tables, whether they are the result or its members. */
function resultParts(result: unknown): Node[] {
  const members: [string, unknown][] = isRow(result) ? Object.entries(result) : [["Result", result]];
  const tables = members.flatMap(([name, value]) =>
    isRows(value) ? [titled(`${name} · ${counted(value.length, "row")}`, table(value))] : [],
  );
  if (tables.length === 0) return [titled("Result", copyable(result))];
  const rest = members.filter(([, value]) => !isRows(value));
  const json = make("details", "", make("summary", "", "As JSON"), copyable(result));
  return [...(rest.length ? [titled("Result", table([Object.fromEntries(rest)]))] : []), ...tables, json];
}

function errorPart({ code: kind, message, advice, line, column }: NonNullable<Report["error"]>, source: string): Node {
  const part = make("div", "notice bad part", make("h3", "", kind), make("p", "", `${message} ${advice ?? ""}`));
  if (line) {
    const place = `Line ${line}${column ? `, column ${column}` : ""}`;
    const excerpt = make("code", "", source.split("\n")[line - 1]?.trim() ?? "");
    const jump = button(place, () => selectLine(line));
    part.append(make("p", "row", jump, excerpt));
  }
  return part;
}

function show(report: Report, source: string, milliseconds: number, dryRun: boolean): void {
  const { error, calls, logs, quota } = report;
  const facts = [`${Math.round(milliseconds).toLocaleString()} ms`, counted(calls?.total ?? 0, "call")];
  if (quota) facts.push(`${quota.remaining_today} of ${quota.daily_limit} runs with changes left today`);
  const [tone, word] = error ? ["bad", "Failed"] : report.partial ? ["warn", "Partial"] : ["good", "Done"];
  const dry = dryRun ? [make("span", "badge info", "Dry run")] : [];
  const badge = make("span", `badge ${tone}`, word);
  byId("summary").replaceChildren(badge, ...dry, make("span", "muted", facts.join(" · ")));
  const changes = calls?.changes?.map((change) => ({ outcome: change.outcome, ...change }));
  const lists = { Changes: changes, "All changes": calls?.change_counts, "Failed calls": calls?.failed };
  const files = report.files?.flatMap((file) => [
    link(file.name, `/api/v1/files/${file.id}`),
    ...(file.dry_run ? [make("span", "badge info", "From a dry run")] : []),
    ...(file.partial ? [make("span", "badge warn", "May be incomplete")] : []),
  ]);
  byId("report").replaceChildren(
    ...(report.warnings ?? []).map((warning) => make("p", "notice warn", warning)),
    ...(error ? [errorPart(error, source)] : resultParts(report.result ?? null)),
    ...(files ? [titled("Files", make("p", "row", ...files))] : []),
    ...Object.entries(lists).flatMap(([title, rows]) => (isRows(rows) ? [titled(title, table(rows))] : [])),
    ...(logs ? [titled("Logs", make("pre", "", logs.join("\n")))] : []),
  );
}

async function run(): Promise<void> {
  const field = (id: string) => byId<HTMLInputElement>(id);
  const [source, dryRun, started] = [code.value, field("dry-run").checked, performance.now()];
  const toolArguments: Row = { code: source, dry_run: dryRun, max_changes: field("max-changes").value || undefined };
  toolArguments.background = field("background").checked;
  byId("outcome").hidden = false;
  try {
    const input = field("input").value.trim();
    if (input) toolArguments.input = JSON.parse(input);
  } catch (error) {
    byId<HTMLDetailsElement>("more").open = true;
    return show({ error: { code: "invalid_arguments", message: `The input is not JSON. ${error}` } }, source, 0, false);
  }
  byId("summary").replaceChildren(make("span", "badge", "Running…"));
  byId("report").replaceChildren();
  byId("run").ariaDisabled = "true";
  const report = await send(toolArguments, `level=${field("level").value}&secrets=${field("secrets").checked}`);
  byId("run").ariaDisabled = null;
  show(report, source, performance.now() - started, dryRun);
}

// The endpoints

async function discover<Found>(primitive: string, input: Row): Promise<Found> {
  const { result, error } = await send({ code: `return ${primitive}(input)`, input });
  if (error) throw error.message;
  return result as Found;
}

function programFor({ surface, method, path, changes }: Endpoint): string {
  const parts = [`method: ${JSON.stringify(method)}`, `path: ${JSON.stringify(path)}`];
  if (surface !== "wsg") parts.push(`surface: ${JSON.stringify(surface)}`);
  if (method === "POST" && !changes) parts.push("body: { page: 1, limit: 25 }");
  return `const reply = await call({\n  ${parts.join(",\n  ")},\n});\nreturn reply.ok ? reply.body : reply;`;
}

/** Types come on one line each, to save a model's tokens. */
function indented(types: string): string {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(depth)}`;
  return types.replace(/"(?:[^"\\]|\\.)*"|\/\*.*?\*\/|\{\}|[{};:|]/g, (token) => {
    if (token === "{") depth++;
    if (token === "}") depth = Math.max(depth - 1, 0);
    return { "{": `{${newLine()}`, "}": `${newLine()}}`, ";": `;${newLine()}`, ":": ": ", "|": " | " }[token] ?? token;
  });
}

/** The notes as prose, and the types as code. The first two notes repeat the heading. */
function detailParts(details: string): Node[] {
  const lines = details.split("\n");
  const notes = lines.filter((line) => line.startsWith("// ")).slice(2);
  const types = lines.filter((line) => !line.startsWith("// ")).join("\n");
  const block = types ? [make("pre", "", indented(types))] : [];
  return [...notes.map((note) => make("p", "hint", note.slice(3))), ...block];
}

function endpointItem(endpoint: Endpoint): HTMLElement {
  const { surface, method, path, summary, changes } = endpoint;
  const badge = make("span", changes ? "badge warn" : "badge info", method);
  badge.title = changes ? "Changes something" : "Only reads";
  const about = make("small", "", surface === "wsg" ? summary : `Switches: ${summary}`);
  const types = make("div", "part", "Loading…");
  const use = button("Start a program", () => write(programFor(endpoint)));
  const item = make("details", "", make("summary", "", badge, make("span", "mono", path), about), use, types);
  const load = async () => {
    const asked = { surface, method, path, format: "typescript" };
    const parts = await discover<string>("get_endpoint_details", asked).then(detailParts, (why) => [String(why)]);
    types.replaceChildren(...parts);
  };
  item.addEventListener("toggle", load, { once: true });
  return item;
}

let latestListing = 0;

async function list(primitive: string, input: Row): Promise<void> {
  const listing = ++latestListing;
  byId("found").textContent = "Searching…";
  const found = await discover<Listing<Endpoint>>(primitive, input).catch(String);
  if (listing !== latestListing) return;
  const results = typeof found === "string" ? [] : found.results;
  const shown = (count: number) => (count > results.length ? `The first ${results.length} of ` : "");
  byId("found").textContent = typeof found === "string" ? found : shown(found.count) + counted(found.count, "endpoint");
  byId("endpoints").replaceChildren(...results.map(endpointItem));
}

async function offerTags(): Promise<void> {
  const select = byId<HTMLSelectElement>("tags");
  const { results } = await discover<Listing<{ surface: string; tag: string; count: number }>>("list_tags", {});
  for (const { surface, tag, count } of results) {
    select.add(new Option(`${surface === "wsg" ? "" : "Switches: "}${tag} (${count})`, tag));
  }
  select.addEventListener("change", () => {
    const chosen = results[select.selectedIndex - 1];
    if (chosen) void list("list_endpoints_by_tag", { surface: chosen.surface, tag: chosen.tag, limit: 200 });
  });
}

const examples = byId<HTMLSelectElement>("examples");

/** One that changes something opens as a dry run, since its sample input is not meant for the user's network. */
function openExample(): void {
  const example = examples.selectedOptions[0]?.dataset ?? {};
  const { code: program, input = "", access = "read", maxChanges = "" } = example;
  if (!program) return;
  write(program);
  code.setSelectionRange(0, 0);
  code.scrollTo(0, 0);
  byId<HTMLTextAreaElement>("input").value = input;
  byId<HTMLInputElement>("max-changes").value = maxChanges;
  byId<HTMLDetailsElement>("more").open = input !== "";
  byId<HTMLSelectElement>("level").value = access;
  byId<HTMLInputElement>("dry-run").checked = access !== "read";
  for (const flag of ["background", "secrets"]) byId<HTMLInputElement>(flag).checked = flag in example;
}

code.addEventListener("input", numberLines);
code.addEventListener("scroll", () => byId("gutter").scrollTo(0, code.scrollTop));
examples.addEventListener("change", () => {
  openExample();
  examples.focus();
});
byId("program").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!byId("run").ariaDisabled) void run();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (!event.repeat) byId<HTMLFormElement>("program").requestSubmit();
});
byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  const query = byId<HTMLInputElement>("query").value.trim();
  byId<HTMLSelectElement>("tags").value = "";
  if (query) void list("search_endpoints", { query });
});
const linked = [...examples.options].find(({ value }) => value === new URLSearchParams(location.search).get("example"));
if (linked) linked.selected = true;
openExample();
numberLines();
offerTags().catch((why) => byId("found").replaceChildren(String(why)));
