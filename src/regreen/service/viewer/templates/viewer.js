// Every page works without this. It hides the token, speeds up filtering, and keeps a run live.
const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.focus();
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form?.requestSubmit();
  }
});

const filters = document.querySelector(".filters");
filters?.addEventListener("change", ({ target }) => target.matches("select") && filters.requestSubmit());
filters?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

const LOST = {
  401: "You are no longer signed in, so this page is not being updated.",
  404: "This run has been deleted.",
};
const FOCUSABLE = "a, summary, [tabindex]";

async function redraw(main) {
  const response = await fetch(location.pathname);
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const details of main.querySelectorAll("details[id]")) {
    page.getElementById(details.id)?.toggleAttribute("open", details.open);
  }
  const focused = document.activeElement;
  const fresh = page.querySelector("main");
  const twin = [...fresh.querySelectorAll(FOCUSABLE)].find((node) => node.isEqualNode(focused));
  const hadFocus = main.contains(focused);
  main.replaceWith(fresh);
  if (hadFocus) twin?.focus({ preventScroll: true });
  document.title = page.title;
}

async function watch(wait) {
  const main = document.querySelector("main");
  if (!main.dataset.watch) return;
  const response = await fetch(main.dataset.watch, { signal: AbortSignal.timeout(15000) }).catch(() => null);
  const state = response?.ok ? await response.json().catch(() => ({})) : {};
  const lost = document.getElementById("lost");
  const why = LOST[response?.status] ?? "The server does not answer, so this page may be out of date. Still trying.";
  if (lost.textContent !== why) lost.textContent = why;
  lost.hidden = Boolean(response?.ok);
  if (response?.status in LOST) return;
  if (state.changed) await redraw(main).catch(() => {});
  // A killed run never ends, so ask less often the longer nothing happens.
  const next = state.changed ? 250 : Math.min(wait * 1.2, 5000);
  setTimeout(watch, next, next);
}
watch(250);
