// The console. Whatever comes from a controller or a program reaches the page through `make`, and so only as text.

type Row = Record<string, unknown>;

/** A change, or a call that failed. */
interface Call {
  method: string;
  path: string;
  outcome?: string;
  status?: number;
  error?: string;
  message?: string;
  summary?: string;
  effect?: string;
  irreversible?: string;
  diff?: { field: string; from?: unknown; to?: unknown; got?: unknown }[];
  query?: unknown;
  body?: unknown;
}

interface Report {
  result?: unknown;
  error?: { code: string; message: string; advice?: string; line?: number; column?: number };
  partial?: boolean;
  logs?: string[];
  warnings?: string[];
  calls?: { total: number; failed?: Call[]; failed_count?: number; changes?: Call[]; change_counts?: Row[] };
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

// What this tab keeps, for this user, across a reload, Back and a new sign-in

/** By the id of each field. */
type Draft = Record<string, string | boolean>;

/** The gateway runs a request once for each key, however often it arrives in one session. */
interface RunRequest {
  url: string;
  body: string;
  isBackground: boolean;
  key: string;
  session: string;
}

interface Kept {
  fields?: Draft;
  /** The user's own work, which an example or a past run's program has replaced. */
  replaced?: Draft;
  /** The fields hold such a program, and the user has not edited it. */
  isUnedited?: boolean;
  /** The run whose outcome the user has not seen. A background run has an id. */
  open?: { id?: string; source: string; dryRun: boolean; startedAt: number };
  /** Of that run, until the gateway has answered it. */
  request?: RunRequest;
}

const STORAGE_KEY = `console ${document.body.dataset.user}`;
const kept: Kept = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "{}");
const fields = [...byId("program").querySelectorAll<HTMLInputElement>("textarea, input, #level")];

const currentDraft = (): Draft =>
  Object.fromEntries(fields.map((it) => [it.id, it.type === "checkbox" ? it.checked : it.value]));

function keep(): void {
  kept.fields = currentDraft();
  byId("replaced").hidden = !kept.replaced;
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(kept));
  } catch {
    // An input of many megabytes does not fit, and must not cost the program.
    const withoutInput = (name: string, value: unknown) => (name === "input" ? "" : value);
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ ...kept, request: undefined }, withoutInput));
  }
}

function restore(draft: Draft = {}): void {
  for (const field of fields) {
    const value = draft[field.id];
    if (typeof value === "boolean") field.checked = value;
    if (typeof value === "string") field.value = value;
  }
  byId<HTMLDetailsElement>("more").open = Boolean(draft.input || draft["max-changes"]);
  byId("replaced").hidden = !kept.replaced;
}

/** Nothing, if the user has written none of it. */
function ownDraft(): Draft | undefined {
  const draft = currentDraft();
  const isBlank = !draft.input && ["", code.defaultValue].includes(code.value);
  return kept.isUnedited || isBlank ? undefined : draft;
}

/** Edits made since are set aside in their turn, so the button loses nothing. */
function bringBack(): void {
  const draft = kept.replaced;
  kept.replaced = ownDraft();
  kept.isUnedited = false;
  restore(draft);
  keep();
  numberLines();
  code.focus();
}

// The editor

function numberLines(): void {
  const lines = code.value.split("\n");
  byId("gutter").textContent = lines.map((_, index) => index + 1).join("\n");
  code.rows = Math.min(Math.max(lines.length + 1, 9), 26);
}

function write(program: string): void {
  kept.replaced = ownDraft() ?? kept.replaced;
  code.focus();
  code.select();
  // The one way to replace the text that Ctrl+Z can undo.
  document.execCommand("insertText", false, program);
  code.setSelectionRange(0, 0);
  code.scrollTo(0, 0);
  kept.isUnedited = true;
  keep();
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
const capitalized = (text: string) => text.replace(/^./, (first) => first.toUpperCase());
const badge = (tone: string, text: string) => make("span", `badge ${tone}`, text);
const counted = (count: number, noun: string) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
const titled = (title: string, content: Node) => make("div", "part", make("h3", "", title), content);

function inWords(value: unknown): string {
  const nested = (inner: unknown) => (typeof inner === "object" && inner ? `(${inWords(inner)})` : inWords(inner));
  if (Array.isArray(value)) return value.map(nested).join(", ") || "empty";
  if (!isRow(value)) return String(value ?? "none") || "empty";
  const members = Object.entries(value).map(([name, member]) => `${name}: ${nested(member)}`);
  return members.join(", ") || "empty";
}

/** Each value with its path, as in `vlan.accessVlan`. */
function flattened(value: unknown, path: string): [string, string][] {
  const below = (name: string | number) => (path ? `${path}.${name}` : `${name}`);
  if (isRows(value)) return value.flatMap((item, index) => flattened(item, below(index + 1)));
  if (!isRow(value) || Object.keys(value).length === 0) return [[path || "value", inWords(value)]];
  return Object.entries(value).flatMap(([name, member]) => flattened(member, below(name)));
}

function fieldList(value: unknown): HTMLElement {
  const parts = flattened(value, "").flatMap(([name, text]) => [make("dt", "", name), make("dd", "", text)]);
  return make("dl", "fields", ...parts);
}

function table(rows: unknown[]): HTMLElement {
  const names = [...new Set(rows.filter(isRow).flatMap(Object.keys))];
  const cell = (value: unknown) => make("td", "", value == null || value === "" ? "" : inWords(value));
  const cells = (row: unknown) =>
    isRow(row) ? names.map((name) => cell(Object.hasOwn(row, name) ? row[name] : "")) : [cell(row)];
  const head = make("thead", "", make("tr", "", ...names.map((name) => make("th", "", name))));
  const body = make("tbody", "", ...rows.map((row) => make("tr", "", ...cells(row))));
  const box = make("div", "table data", make("table", "", head, body));
  box.tabIndex = 0;
  return box;
}

function copyable(value: unknown): HTMLElement {
  const copy = make("button", "small", "Copy");
  copy.dataset.copy = "";
  return make("div", "copy", make("pre", "", JSON.stringify(value, null, 2)), copy);
}

/** Lists of objects become tables, whether they are the result or its members. */
function resultParts(result: unknown): Node[] {
  const members: [string, unknown][] = isRow(result) ? Object.entries(result) : [["Result", result]];
  const tables = members.flatMap(([name, value]) =>
    isRows(value) ? [titled(`${name} · ${counted(value.length, "row")}`, table(value))] : [],
  );
  const rest = members.filter(([, value]) => !isRows(value));
  const json = make("details", "", make("summary", "", "As JSON"), copyable(result));
  if (rest.length === 0 && tables.length > 0) return [...tables, json];
  const plain = isRow(result) && rest.length ? fieldList(Object.fromEntries(rest)) : make("p", "text", inWords(result));
  return [titled("Result", plain), ...tables, json];
}

function errorPart({ code: kind, message, advice, line, column }: NonNullable<Report["error"]>, source: string): Node {
  const title = make("h3", "", capitalized(kind.replaceAll("_", " ")));
  const part = make("div", "notice bad part", title, make("p", "", capitalized(message)));
  if (advice) part.append(make("p", "", advice));
  if (line) {
    const place = `Line ${line}${column ? `, column ${column}` : ""}`;
    const excerpt = make("code", "", source.split("\n")[line - 1]?.trim() ?? "");
    const jump = button(place, () => selectLine(line));
    part.append(make("p", "row", jump, excerpt));
  }
  return part;
}

const TONES: Record<string, string> = { done: "good", planned: "info", unknown: "warn", not_sent: "warn" };

function diffList(diff: NonNullable<Call["diff"]>): HTMLElement {
  const values = ({ from, to, got }: (typeof diff)[number]) =>
    [from, to]
      .filter((value) => value !== undefined)
      .map(inWords)
      .join(" → ") + (got === undefined ? "" : `, but the controller has ${inWords(got)}`);
  const fields = fieldList(Object.fromEntries(diff.map((it) => [it.field, values(it)])));
  return make("details", "", make("summary", "", counted(diff.length, "field")), fields);
}

function callItem(call: Call): HTMLElement {
  const { method, path, outcome, status, error, message, summary, irreversible, diff } = call;
  const words = [outcome, status ? `HTTP ${status}` : error].filter(Boolean).join(", ").replaceAll("_", " ");
  const state =
    call.effect === "differs" ? badge("bad", "Did not hold") : badge(TONES[outcome ?? ""] ?? "bad", capitalized(words));
  const what = make("p", "grow", make("span", summary ? "mono muted" : "mono", `${method} ${path}`));
  if (summary) what.prepend(make("b", "", summary), make("br", ""));
  const item = make("li", "", make("div", "row spread", what, state));
  if (message) item.append(make("p", "", capitalized(message)));
  if (irreversible) item.append(make("p", "hint", badge("warn", "Cannot be undone"), ` ${capitalized(irreversible)}`));
  if (diff?.length) item.append(diffList(diff));
  else item.append(...[call.query, call.body].filter((part) => part != null).map(fieldList));
  return item;
}

const callList = (calls: Call[]) => make("ol", "changes", ...calls.map(callItem));

type Run = NonNullable<Kept["open"]>;

function showState(run: Run, state: HTMLElement, ...rest: Node[]): void {
  byId("outcome").hidden = false;
  byId("summary").replaceChildren(state, ...(run.dryRun ? [badge("info", "Dry run")] : []), ...rest);
}

function show(report: Report, run: Run, ...facts: string[]): void {
  const { error, calls, logs, quota } = report;
  facts.push(counted(calls?.total ?? 0, "call"));
  if (quota) facts.push(`${quota.remaining_today} of ${quota.daily_limit} runs with changes left today`);
  let state = report.partial ? badge("warn", "Partial") : badge("good", "Done");
  if (error)
    state = /^(cancelled|interrupted)$/.test(error.code)
      ? badge("warn", capitalized(error.code))
      : badge("bad", "Failed");
  const record = report.run_id ? [link("Open in History", `/history/${report.run_id}`)] : [];
  showState(run, state, make("span", "muted", facts.join(" · ")), ...record);
  const files = report.files?.flatMap((file) => [
    link(file.name, `/api/v1/files/${file.id}`),
    ...(file.dry_run ? [badge("info", "From a dry run")] : []),
    ...(file.partial ? [badge("warn", "May be incomplete")] : []),
  ]);
  const unlisted = calls?.failed_count ? ` · ${calls.failed?.length ?? 0} of ${calls.failed_count}` : "";
  byId("report").replaceChildren(
    ...(error ? [errorPart(error, run.source)] : []),
    ...(report.warnings ?? []).map((warning) => make("p", "notice warn", warning)),
    ...(calls?.failed ? [titled(`Failed calls${unlisted}`, callList(calls.failed))] : []),
    ...(calls?.changes
      ? [titled(calls.change_counts ? "Some of the changes" : "Changes", callList(calls.changes))]
      : []),
    ...(calls?.change_counts ? [titled("All changes", table(calls.change_counts))] : []),
    ...(error ? [] : resultParts(report.result ?? null)),
    ...(files ? [titled("Files", make("p", "row name", ...files))] : []),
    ...(logs ? [titled("Logs", Object.assign(make("pre", "", logs.join("\n")), { tabIndex: 0 }))] : []),
  );
}

/** Not knowing is no failure: the run may be making its changes. */
function showUnknown(run: Run, why: string): void {
  showState(run, badge("warn", "Outcome unknown"), link("Look in History", `/history${run.id ? `/${run.id}` : ""}`));
  byId("report").replaceChildren(make("p", "notice warn", why));
}

// Running

/** A second press of Run for the same request within this time is a repeat of the first. */
const REPEAT_MILLISECONDS = 1000;
const SENDING_TRIES = 5;
/** Well within the time for which the gateway remembers a key, after which it would run the request again. */
const RESUME_MILLISECONDS = Math.min(5 * 60_000, Number(byId("program").dataset.receiptMilliseconds) / 2);

const csrfToken = document.querySelector<HTMLMetaElement>("meta[name=csrf-token]")?.content ?? "";
/** The token's first part is the same on every page of one session. */
const session = csrfToken.split("_")[0] ?? "";

const signInLink = () => link("Sign in again", "/sign-in?next=/console");
const pause = (tries: number) => new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** tries, 5000)));

/** Nothing, if what came back was not the gateway's last word. */
async function ask(url: string, request?: RequestInit): Promise<{ status: number; report: Report } | undefined> {
  try {
    const response = await fetch(url, request);
    const report: Report = await response.json();
    if (response.status < 500 && report.error?.code !== "in_progress") return { status: response.status, report };
  } catch {
    // The caller asks again.
  }
  return undefined;
}

/** Counts runs, so that a background run which is no longer watched stays off the page. */
let latestRun = 0;

function forgetRun(): void {
  delete kept.open;
  delete kept.request;
  keep();
}

function finish(report: Report, run: Run, ...facts: string[]): void {
  forgetRun();
  show(report, run, ...facts);
}

async function watch(run: Run, isTimed: boolean): Promise<void> {
  const number = latestRun;
  const watchLink = link("Watch or cancel", `/history/${run.id}`);
  showState(run, badge("info", "Running…"), watchLink);
  for (let misses = 0; ; ) {
    const answer = await ask(`/api/v1/runs/${run.id}?wait=20`);
    if (number !== latestRun) return;
    const status = answer?.report.status;
    if (answer && status && status !== "running") return finish(answer.report, run, ...(isTimed ? [since(run)] : []));
    if (answer && [401, 404].includes(answer.status)) {
      showUnknown(run, capitalized(answer.report.error?.message ?? ""));
      if (answer.status === 401) byId("summary").append(signInLink());
      else forgetRun();
      return;
    }
    misses = status ? 0 : misses + 1;
    const notice = make(
      "p",
      "notice warn",
      "The gateway is not answering. The run goes on, and this page keeps asking.",
    );
    byId("report").replaceChildren(...(misses > 1 ? [notice] : []));
    if (misses > 0) await pause(misses);
  }
}

const since = (run: Run) => `${(Date.now() - run.startedAt).toLocaleString()} ms`;

let lastPress = { request: "", key: "", repeatsUntil: 0 };

function keyFor(request: string): string {
  if (request !== lastPress.request || Date.now() > lastPress.repeatsUntil) {
    lastPress = { request, key: crypto.getRandomValues(new Uint32Array(4)).join("-"), repeatsUntil: 0 };
  }
  lastPress.repeatsUntil = Date.now() + REPEAT_MILLISECONDS;
  return lastPress.key;
}

/** `isResumed` says that an earlier page has sent the request already. */
async function send(run: Run, { url, body, isBackground, key }: RunRequest, isResumed: boolean): Promise<void> {
  const headers = { "x-csrf-token": csrfToken, "idempotency-key": key };
  for (let tries = 1; tries <= SENDING_TRIES; tries++) {
    const answer = await ask(url, { method: "POST", headers, body });
    if (!answer) {
      await pause(tries);
      continue;
    }
    const { report, status } = answer;
    // A background run that has an id and no status has begun, though the gateway could not say how it is going.
    if (report.run_id && (report.status ?? (isBackground && "running")) === "running") {
      run.id = report.run_id;
      delete kept.request;
      keep();
      return void watch(run, !isResumed);
    }
    if (![401, 403].includes(status)) return finish(report, run, ...(isResumed ? [] : [since(run)]));
    if (isResumed || tries > 1) break;
    forgetRun();
    byId("report").replaceChildren(make("p", "notice warn", capitalized(report.error?.message ?? "")));
    // A page from before the user last signed in gets 403.
    return showState(run, badge("warn", "Not run"), status === 401 ? signInLink() : link("Reload", "/console"));
  }
  lastPress.repeatsUntil = Date.now() + 60_000;
  showUnknown(run, "The gateway did not answer, so the program may or may not have run.");
}

async function start(run: Run, request: RunRequest, isResumed: boolean): Promise<void> {
  kept.open = run;
  kept.request = request;
  keep();
  showState(run, badge("info", "Running…"));
  byId("report").replaceChildren();
  byId("run").ariaDisabled = "true";
  await send(run, request, isResumed);
  byId("run").ariaDisabled = null;
}

/** Finds the outcome of the run that was under way when the page was left. */
async function resume(run: Run): Promise<void> {
  if (run.id) return watch(run, false);
  const { request } = kept;
  if (request?.session === session && Date.now() - run.startedAt < RESUME_MILLISECONDS) {
    lastPress = { request: request.url + request.body, key: request.key, repeatsUntil: 0 };
    return start(run, request, true);
  }
  showUnknown(run, "You left this page before the last run had answered. Look in History before you run it again.");
  forgetRun();
}

async function press(): Promise<void> {
  const field = (id: string) => byId<HTMLInputElement>(id);
  const run: Run = { source: code.value, dryRun: field("dry-run").checked, startedAt: Date.now() };
  const toolArguments: Row = { code: run.source, dry_run: run.dryRun, background: field("background").checked };
  toolArguments.max_changes = field("max-changes").value || undefined;
  latestRun++;
  try {
    const input = field("input").value.trim();
    if (input) toolArguments.input = JSON.parse(input);
  } catch {
    byId<HTMLDetailsElement>("more").open = true;
    field("input").focus();
    const advice = 'Put names and text in double quotes, and commas only between items: {"zone": "Head office"}';
    return show({ error: { code: "invalid_input", message: "The input is not JSON.", advice } }, run);
  }
  const url = `/api/v1/runs?level=${field("level").value}&secrets=${field("secrets").checked}&wait=0`;
  const body = JSON.stringify(toolArguments);
  await start(run, { url, body, isBackground: field("background").checked, key: keyFor(url + body), session }, false);
}

// The endpoints

/** Throws a sentence to show. */
async function lookUp<Found>(question: Record<string, string>): Promise<Found> {
  const response = await fetch(`/console/endpoints?${new URLSearchParams(question)}`).catch(() => undefined);
  if (response?.redirected) throw "Your session has ended. Reload the page to sign in again; your program is kept.";
  const answer = await response?.json().catch(() => undefined);
  if (answer?.found === undefined) throw answer?.problem ?? "The gateway did not answer. Try again.";
  return answer.found;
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
  const verb = badge(changes ? "warn" : "info", method);
  verb.title = changes ? "Changes something" : "Only reads";
  const about = make("small", "", surface === "wsg" ? summary : `Switches: ${summary}`);
  const types = make("div", "part", "Loading…");
  const use = button("Start a program", () => write(programFor(endpoint)));
  const item = make("details", "", make("summary", "", verb, make("span", "mono", path), about), use, types);
  const load = async () => {
    const parts = await lookUp<string>({ surface, method, path }).then(detailParts, (why) => [String(why)]);
    types.replaceChildren(...parts);
  };
  item.addEventListener("toggle", load, { once: true });
  return item;
}

let latestListing = 0;

async function list(question: Record<string, string>): Promise<void> {
  const listing = ++latestListing;
  byId("found").textContent = "Searching…";
  const found = await lookUp<Listing<Endpoint>>(question).catch(String);
  if (listing !== latestListing) return;
  const results = typeof found === "string" ? [] : found.results;
  const shown = (count: number) => (count > results.length ? `The first ${results.length} of ` : "");
  byId("found").textContent = typeof found === "string" ? found : shown(found.count) + counted(found.count, "endpoint");
  byId("endpoints").replaceChildren(...results.map(endpointItem));
}

async function offerTags(): Promise<void> {
  const select = byId<HTMLSelectElement>("tags");
  const { results } = await lookUp<Listing<{ surface: string; tag: string; count: number }>>({});
  for (const { surface, tag, count } of results) {
    select.add(new Option(`${surface === "wsg" ? "" : "Switches: "}${tag} (${count})`, tag));
  }
  select.addEventListener("change", () => {
    const chosen = results[select.selectedIndex - 1];
    if (chosen) void list({ surface: chosen.surface, tag: chosen.tag });
  });
}

const examples = byId<HTMLSelectElement>("examples");

/** One that changes something opens as a dry run, since the input that it comes with may not suit the network. */
function openProgram(program: DOMStringMap): void {
  const { code: source, input = "", access = "read", maxChanges = "" } = program;
  if (!source) return;
  write(source);
  byId<HTMLTextAreaElement>("input").value = input;
  byId<HTMLInputElement>("max-changes").value = maxChanges;
  byId<HTMLDetailsElement>("more").open = input !== "";
  byId<HTMLSelectElement>("level").value = access;
  byId<HTMLInputElement>("dry-run").checked = access !== "read";
  for (const flag of ["background", "secrets"]) byId<HTMLInputElement>(flag).checked = flag in program;
  keep();
}

/** Once: the address then forgets it, so that a reload keeps the user's edits. */
async function openLinked(): Promise<void> {
  const asked = new URLSearchParams(location.search);
  history.replaceState(null, "", location.pathname);
  const example = [...examples.options].find(({ value }) => value === asked.get("example"));
  if (example) openProgram(example.dataset);
  if (!asked.has("run")) return;
  const record = await (await fetch(`/api/v1/audit/${encodeURIComponent(asked.get("run") ?? "")}?limit=1`)).json();
  openProgram({ code: record.program, access: record.access?.level });
}

byId("program").addEventListener("input", ({ target }) => {
  if (target instanceof HTMLTextAreaElement) kept.isUnedited = false;
  keep();
});
byId("bring-back").addEventListener("click", bringBack);
code.addEventListener("input", numberLines);
code.addEventListener("scroll", () => byId("gutter").scrollTo(0, code.scrollTop));
examples.addEventListener("change", () => {
  openProgram(examples.selectedOptions[0]?.dataset ?? {});
  examples.focus();
});
byId("program").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!byId("run").ariaDisabled) void press();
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
  if (query) void list({ query });
});
restore(kept.fields);
if (kept.open) void resume(kept.open);
void openLinked();
numberLines();
offerTags().catch((why) => byId("found").replaceChildren(String(why)));

export {};
