// A test can take many seconds, so its button says that it is under way, and a second press is ignored.

let busy: { button: HTMLElement; label: string } | undefined;

document.addEventListener("submit", (event) => {
  const button = event.submitter;
  if (!button?.dataset.busy) return;
  if (busy) return event.preventDefault();
  busy = { button, label: button.textContent ?? "" };
  button.textContent = button.dataset.busy;
});

// The Back button can bring the page back as it was left.
addEventListener("pageshow", () => {
  if (busy) busy.button.textContent = busy.label;
  busy = undefined;
});
