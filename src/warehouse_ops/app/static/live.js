// Keeps the parts marked data-live current, and says so when it cannot.

const EVERY = 30_000;
const PATIENCE = 20_000;
const stale = document.getElementById("stale");
let isAsking = false;
let readAt = Date.now();

async function refresh() {
  if (isAsking) return;
  isAsking = true;
  // A laptop that wakes up holds last night's page.
  if (Date.now() - readAt > 3 * EVERY + PATIENCE) markStale("It was last read a while ago.");
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE) });
    const text = await response.text();
    if (!response.ok) markStale(text.slice(0, 300));
    else if (document.getElementById("problem")) location.reload();
    else show(new DOMParser().parseFromString(text, "text/html"));
  } catch {
    markStale("The app does not answer, so health is unknown.");
  }
  isAsking = false;
}

function markStale(reason) {
  if (document.getElementById("problem")) return;
  stale.querySelector("span").textContent = reason;
  stale.hidden = false;
  document.title = "Not current · warehouse-ops";
}

function show(page) {
  const parts = [...document.querySelectorAll("[data-live]")].map((old) => [old, page.getElementById(old.id)]);
  if (parts.some(([, fresh]) => !fresh)) return markStale("Reload it.");
  for (const [old, fresh] of parts) replace(old, fresh);
  document.title = page.title;
  stale.hidden = true;
  readAt = Date.now();
  document.dispatchEvent(new Event("refreshed"));
}

// What the user opened, scrolled to and focused stays so.
function replace(old, fresh) {
  const name = (control) => control.id || control.getAttribute("href") || control.parentElement.id;
  const alike = (root, control) => [...root.querySelectorAll(control.localName)].filter((c) => name(c) === name(control));
  const focused = document.activeElement;
  const place = alike(old, focused).indexOf(focused);
  const kept = [...old.querySelectorAll("details, .graph")].map(({ id, open, scrollLeft }) => ({ id, open, scrollLeft }));
  old.replaceWith(fresh);
  for (const state of kept) Object.assign(document.getElementById(state.id) ?? {}, state);
  alike(fresh, focused)[place]?.focus({ preventScroll: true });
}

setInterval(refresh, EVERY);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("pageshow", (event) => event.persisted && refresh());

const graph = document.getElementById("graph");
const centre = graph?.querySelector("[aria-current]").getBoundingClientRect();
graph?.scrollBy(centre.left + centre.width / 2 - graph.getBoundingClientRect().left - graph.clientWidth / 2, 0);
