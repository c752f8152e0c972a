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
for (const time of document.querySelectorAll("time")) {
  time.title = time.textContent ?? "";
  time.textContent = local.format(new Date(time.dateTime));
}

document.querySelector<HTMLElement>("[aria-invalid]")?.focus();
