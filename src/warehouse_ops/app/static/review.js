// Selecting issues across pages, saving an edit, and showing failing rows.
// The form is sent from here, so whatever goes wrong, it stays as it was typed.

const $ = (id) => document.getElementById(id);
const form = $("edit");
const KEY = `selection ${location.pathname}`;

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

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const changed = fields.filter((field, place) => field.disabled || field.value !== atFirst[place]);
  if (!changed.length) return tell($("refusal"), "No field was changed.");
  const changes = Object.fromEntries(changed.map((field) => [field.name, field.disabled ? "" : field.value]));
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
    select({});
    location.reload();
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
  fill(response.ok ? "It no longer fails." : await response.text());
}

function update() {
  select(versions);
  showRows();
}

update();
document.addEventListener("refreshed", update);
if (form && sessionStorage.getItem("saved")) tell($("saved"), sessionStorage.getItem("saved"));
sessionStorage.removeItem("saved");
