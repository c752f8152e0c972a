// What every page gets: copy buttons, confirmations, and times in the reader's zone. Pages work without it.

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

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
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
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
    if (!fresh) return;
    if (fresh.innerHTML === shown) continue;
    shown = fresh.innerHTML;
    showLocalTimes(fresh);
    document.getElementById("live")?.replaceWith(fresh);
  }
}

void keepLive();

document.querySelector<HTMLElement>("[aria-invalid]")?.focus();
