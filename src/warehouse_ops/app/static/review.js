// Selecting issues across pages, saving an edit, and showing failing rows.
// The form is sent from here, and kept for the tab when its page is left, so it always stays as it was typed.

const $ = (id) => document.getElementById(id);
const form = $("edit");
const KEY = `selection ${location.pathname}`;
const DRAFT = `draft ${location.pathname}`;

// The version of each chosen issue, as the user saw it.
let versions = form?.dataset.issue
  ? { [form.dataset.issue]: Number(form.dataset.version) }
  : JSON.parse(sessionStorage.getItem(KEY) ?? "{}");

const boxes = () => [...document.querySelectorAll(".queue [data-version]")];

function select(chosen) {
  versions = chosen;
  if (!$("selection")) return;
  sessionStorage.setItem(KEY, JSON.stringify(versions));
  for (const box of boxes()) box.checked = box.id in versions;
  const count = Object.keys(versions).length;
  const elsewhere = count - boxes().filter((box) => box.checked).length;
  $("selection").hidden = !count;
  $("selected").textContent = `${count.toLocaleString("en")} selected${elsewhere ? `, ${elsewhere.toLocaleString("en")} not on this page` : ""}`;
}

function add(more) {
  select({ ...more, ...versions });
}

function tell(notice, text) {
  notice.textContent = text;
  notice.hidden = false;
  notice.scrollIntoView({ block: "nearest" });
}

const ask = (url, options) =>
  fetch(url, options).catch(() => new Response("The app does not answer.", { status: 503 }));

document.addEventListener("click", async ({ target }) => {
  const seen = (chosen) => Object.fromEntries(chosen.map((box) => [box.id, Number(box.dataset.version)]));
  if (boxes().includes(target)) {
    delete versions[target.id];
    add(seen(target.checked ? [target] : []));
  } else if (target.id === "select-page") {
    add(seen(boxes()));
  } else if (target.id === "select-none") {
    select({});
  } else if (target.id === "discard") {
    startAfresh();
  } else if (target.id === "select-all") {
    const response = await ask(target.dataset.url);
    if (response.ok) add({ ...(await response.json()), ...seen(boxes()) });
    else target.textContent = await response.text();
  } else if ("hours" in target.dataset) {
    const until = new Date(Date.now() + target.dataset.hours * 3600_000);
    form.elements.snoozed_until.value = target.dataset.hours && until.toISOString().slice(0, 16);
  } else if (target.dataset.clears) {
    form.elements[target.dataset.clears].disabled = target.checked;
  }
});

const fields = [...(form?.querySelectorAll("[name]") ?? [])];
const atFirst = fields.map((field) => field.value);
const isEmpty = (object) => !Object.keys(object).length;

function typed() {
  const changed = fields.filter((field, place) => field.disabled || field.value !== atFirst[place]);
  return Object.fromEntries(changed.map((field) => [field.name, field.disabled ? "" : field.value.trim()]));
}

function startAfresh() {
  select({});
  location.reload();
}

addEventListener("pagehide", () => {
  const changes = typed();
  if (isEmpty(changes) || isEmpty(versions)) sessionStorage.removeItem(DRAFT);
  else sessionStorage.setItem(DRAFT, JSON.stringify({ changes, versions }));
});

// A draft keeps the version that it was typed against, so an edit made since is still a conflict.
function restore(draft) {
  for (const [name, value] of Object.entries(draft.changes)) {
    const clear = form.querySelector(`[data-clears=${name}]`);
    if (clear && !value) clear.checked = form.elements[name].disabled = true;
    else form.elements[name].value = value;
  }
  versions = draft.versions;
  $("draft").hidden = false;
}

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const changes = typed();
  if (isEmpty(changes)) return tell($("refusal"), "No field was changed.");
  const button = form.querySelector(".primary");
  button.disabled = true;
  $("saved").hidden = true;
  const response = await ask("/review", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ versions, changes }),
    redirect: "error", // A proxy's login page is not a saved edit.
  });
  button.disabled = false;
  if (response.ok) {
    const count = Object.keys((await response.json()).versions).length;
    sessionStorage.setItem("saved", count === 1 ? "Saved." : `Saved ${count.toLocaleString("en")} issues.`);
    startAfresh();
  } else if (response.status === 409) {
    const conflict = await response.json();
    select({ ...versions, ...conflict.versions });
    tell($("refusal"), "");
    $("refusal").innerHTML = conflict.html;
  } else {
    tell($("refusal"), `Not saved. ${(await response.text()).slice(0, 500)}`);
  }
});

// A list asks for each row once, because the database hashes a test's every stored failure to find it.
const rows = {};

async function showRows() {
  const places = [...document.querySelectorAll("[data-row]")];
  const fill = (otherwise) => {
    for (const place of places) {
      if (place.dataset.row in rows) place.innerHTML = rows[place.dataset.row];
      else place.textContent = otherwise;
    }
  };
  fill("Reading the row…");
  const wanted = places.filter((place) => place.matches(".row") || !(place.dataset.row in rows));
  if (!wanted.length) return;
  const response = await ask(`/review/row-issues/rows?${new URLSearchParams(wanted.map((place) => ["id", place.dataset.row]))}`);
  if (response.ok) Object.assign(rows, await response.json());
  else for (const place of wanted) delete rows[place.dataset.row];
  fill(response.ok ? "This issue is no longer active." : await response.text());
}

function update() {
  select(versions);
  showRows();
}

if (form && sessionStorage.getItem(DRAFT)) restore(JSON.parse(sessionStorage.getItem(DRAFT)));
update();
document.addEventListener("refreshed", update);
if (form && sessionStorage.getItem("saved")) tell($("saved"), sessionStorage.getItem("saved"));
sessionStorage.removeItem("saved");
