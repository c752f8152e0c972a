// Keeps the operator's overview fresh, and reads a chart's values under the pointer. The server draws the charts.

const REFRESH_MS = 5000;

const live = document.getElementById("live") as HTMLElement;
const stale = document.getElementById("stale") as HTMLElement;
const paused = document.getElementById("paused") as HTMLElement;
const relative = new Intl.RelativeTimeFormat("en", { style: "short", numeric: "auto" });

/** Puts back what the pointer has replaced. Empty while no chart is being read. */
let undo: (() => void)[] = [];
/** Where the pointer rests, so that new figures are read at the same place. */
let pointer: PointerEvent | undefined;

function replaceText(element: Element, text: string): void {
  const before = element.textContent;
  undo.push(() => element.replaceChildren(before ?? ""));
  element.textContent = text;
}

function ago(seconds: number): string {
  if (seconds < 600) return relative.format(-seconds, "second");
  if (seconds < 7200) return relative.format(-Math.round(seconds / 60), "minute");
  return relative.format(-Math.round(seconds / 360) / 10, "hour");
}

function stopReading(): void {
  for (const step of undo) step();
  undo = [];
}

function readAt(event: PointerEvent | undefined): void {
  stopReading();
  pointer = event;
  if (!event) return;
  const { clientX, clientY } = event;
  const svg = document.elementFromPoint(clientX, clientY)?.closest("svg");
  const chart = svg?.closest("figure");
  if (!svg || !chart) return;
  const { left, width } = svg.getBoundingClientRect();
  const steps = svg.viewBox.baseVal.width;
  const step = Math.max(0, Math.min(steps - 1, Math.floor(((clientX - left) / width) * steps)));
  const cursor = svg.querySelector(".cursor");
  cursor?.setAttribute("x", `${step}`);
  undo.push(() => cursor?.removeAttribute("x"));
  for (const note of chart.querySelectorAll("[data-note]")) {
    replaceText(note, ago((steps - 1 - step) * Number(live.dataset.step)));
  }
  for (const value of chart.querySelectorAll<HTMLElement>("[data-readings]")) {
    replaceText(value, value.dataset.readings?.split("|")[step] ?? "");
  }
}

async function fetchFigures(): Promise<HTMLElement | null> {
  const response = await fetch(location.href, { redirect: "error", signal: AbortSignal.timeout(2 * REFRESH_MS) });
  return new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
}

async function refresh(): Promise<void> {
  const fresh = await fetchFigures().catch(() => null);
  stale.hidden = fresh !== null;
  const selection = getSelection();
  const selecting = selection?.isCollapsed === false && live.contains(selection.anchorNode);
  paused.hidden = !selecting;
  if (!fresh || selecting) return;
  // Someone on the keyboard keeps their place.
  const focused = live.querySelector(":focus")?.getAttribute("href");
  live.replaceChildren(...fresh.childNodes);
  readAt(pointer);
  if (focused) live.querySelector<HTMLElement>(`a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

async function keepFresh(): Promise<void> {
  if (!document.hidden) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

live.addEventListener("pointermove", readAt);
live.addEventListener("pointerleave", () => readAt(undefined));
setTimeout(keepFresh, REFRESH_MS);
