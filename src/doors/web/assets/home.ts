// Home opens at once with what the gateway last knew of the controller, and again if a look at it finds otherwise.

const shown = document.querySelector<HTMLElement>("[data-condition]")?.dataset.condition;
const response = await fetch("/controller/condition", { redirect: "error" }).catch(() => undefined);
const present = response?.ok ? await response.text() : shown;
// The state stops a loop, should the gateway be unable to keep what it found.
if (present !== shown && history.state !== `${shown} to ${present}`) {
  history.replaceState(`${shown} to ${present}`, "");
  location.reload();
}

export {};
