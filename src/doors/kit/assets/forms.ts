// What every posted form gets: a confirmation, one sending for one press, and what was typed when it comes back.
// The gateway itself acts once on a form that is sent twice, so pages are safe without this.

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

/** What a form held when it was sent. It stays in this tab, and has no password. */
interface Draft {
  /** Of the page that the form is on. */
  address: string;
  user: string;
  action: string;
  values: Record<string, string | boolean>;
}

const SENT = "form sent";
/** Followed by a page's path, so that a draft outlasts the sign-in form on the way back to it. */
const KEPT = "form kept ";
/** A page may stay after its form is sent, as when the answer opens an app. */
const BUSY_MS = 10_000;

const { user = "", refused } = document.body.dataset;

function isChoice(control: Control): control is HTMLInputElement {
  return control.type === "checkbox" || control.type === "radio";
}

function controlsOf(form: HTMLFormElement): [string, Control][] {
  const controls = [...form.querySelectorAll<Control>(":is(input, textarea, select)[name]:not([readonly])")];
  return controls
    .filter(({ type }) => !["password", "hidden", "file"].includes(type))
    .map((control) => [isChoice(control) ? `${control.name}=${control.value}` : control.name, control]);
}

function read(key: string): Draft | undefined {
  return JSON.parse(sessionStorage.getItem(key) ?? "null") ?? undefined;
}

function forgetDrafts(except: string): void {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(KEPT) && key !== except) sessionStorage.removeItem(key);
  }
}

/** The console's input, which is kept here too, can hold a passphrase. */
function forgetEverything(): void {
  sessionStorage.clear();
  // The page's scripts can write again until it has gone.
  addEventListener("pagehide", () => sessionStorage.clear(), { once: true });
}

function remember(form: HTMLFormElement): void {
  const action = form.getAttribute("action") ?? "";
  const values = controlsOf(form).map(([key, control]) => [key, isChoice(control) ? control.checked : control.value]);
  const address = location.origin + location.pathname + location.search;
  const draft: Draft = { address, user, action, values: Object.fromEntries(values) };
  sessionStorage.removeItem(KEPT + location.pathname);
  sessionStorage.setItem(SENT, JSON.stringify(draft));
}

const busyForms = new Set<HTMLFormElement>();

function markBusy(form: HTMLFormElement, button: HTMLElement | null): void {
  const label = [...(button?.childNodes ?? [])];
  if (button?.dataset.busy) button.textContent = button.dataset.busy;
  button?.setAttribute("aria-disabled", "true");
  busyForms.add(form);
  const release = () => {
    busyForms.delete(form);
    button?.removeAttribute("aria-disabled");
  };
  setTimeout(release, BUSY_MS);
  // The Back button can bring the page back as it was left.
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted) return;
    release();
    button?.replaceChildren(...label);
  });
}

document.addEventListener("submit", (event) => {
  const form = event.target as HTMLFormElement;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  const question = event.submitter?.dataset.confirm;
  if (busyForms.has(form) || (question && !confirm(question))) return event.preventDefault();
  markBusy(form, event.submitter);
  if (form.getAttribute("action") === "/sign-out") forgetEverything();
  else remember(form);
});

/** Keeps the draft of the form that led here, if the gateway did not act on it. */
function keepIfRefused(): boolean {
  const sent = read(SENT);
  sessionStorage.removeItem(SENT);
  if (!sent || !refused || document.referrer !== sent.address) return false;
  sessionStorage.setItem(KEPT + new URL(sent.address).pathname, JSON.stringify(sent));
  // A reload then opens the form, and does not send it again.
  if (refused === "here") history.replaceState(null, "", sent.address);
  const back = document.querySelector<HTMLAnchorElement>("#back-to-form");
  if (back) {
    back.href = sent.address;
    back.hidden = false;
  }
  return true;
}

/** Gives the form, if anything in it had to be put back. */
function fill(draft: Draft): HTMLFormElement | undefined {
  let filled: HTMLFormElement | undefined;
  for (const form of document.querySelectorAll<HTMLFormElement>("form[method=post]")) {
    if ((form.getAttribute("action") ?? "") !== draft.action) continue;
    for (const [key, control] of controlsOf(form)) {
      const value = draft.values[key];
      if (value === undefined || value === (isChoice(control) ? control.checked : control.value)) continue;
      if (isChoice(control)) control.checked = value === true;
      else control.value = `${value}`;
      control.dispatchEvent(new Event("input", { bubbles: true }));
      control.closest("details")?.setAttribute("open", "");
      filled = form;
    }
  }
  return filled;
}

const justRefused = keepIfRefused();
const draft = read(KEPT + location.pathname);
const filled = draft?.user === user ? fill(draft) : undefined;
if (filled && !justRefused) {
  const notice = Object.assign(document.createElement("p"), { className: "notice info", role: "status" });
  notice.textContent = "This form has what you typed before. Nothing has been done with it yet.";
  filled.prepend(notice);
  filled.scrollIntoView({ block: "nearest" });
}
// Whoever has moved on to another page no longer wants it.
if (document.body.classList.contains("app")) forgetDrafts(KEPT + location.pathname);

document.querySelector<HTMLElement>("[aria-invalid]")?.focus();
