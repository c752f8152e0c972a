// What every page gets: copy buttons, times in the reader's zone, and live parts. Pages work without it.

async function copy(button: HTMLElement): Promise<void> {
  const source = button.parentElement?.querySelector("pre");
  if (!source) return;
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // The clipboard is closed to pages served over plain HTTP.
    getSelection()?.selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => {
    button.textContent = "Copy";
  }, 1500);
}

document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.matches("[data-copy]")) void copy(target);
});

const local = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function showLocalTimes(within: ParentNode): void {
  for (const time of within.querySelectorAll("time")) {
    time.title = time.textContent ?? "";
    time.textContent = local.format(new Date(time.dateTime));
  }
}

showLocalTimes(document);

for (const zone of document.querySelectorAll<HTMLInputElement>("[data-own-zone]")) {
  zone.value ||= local.resolvedOptions().timeZone;
}

/** While `#live` shows work under way, it is fetched again. Unchanged, it stays, and so does the focus in it. */
async function keepLive(): Promise<void> {
  let shown = "";
  while (document.querySelector("#live [data-live]")) {
    await new Promise((resolve) => setTimeout(resolve, 1500));
    const response = document.hidden ? undefined : await fetch(location.href).catch(() => undefined);
    if (!response || response.status >= 500) continue;
    const text = await response.text().catch(() => undefined);
    if (text === undefined) continue;
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById("live");
    if (!fresh) return;
    // Each copy of a form has a token of its own.
    const content = fresh.innerHTML.replaceAll(/name="csrf" value="\w+"/g, "");
    if (content === shown) continue;
    shown = content;
    showLocalTimes(fresh);
    document.getElementById("live")?.replaceWith(fresh);
  }
}

void keepLive();

/** The keyboard can scroll only what it can focus. */
function focusableWhereScrolling(): void {
  for (const box of document.querySelectorAll<HTMLElement>(".table, pre:not([aria-hidden])")) {
    if (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight) box.tabIndex = 0;
  }
}

focusableWhereScrolling();
new ResizeObserver(focusableWhereScrolling).observe(document.body);
new MutationObserver(focusableWhereScrolling).observe(document.body, { childList: true, subtree: true });
