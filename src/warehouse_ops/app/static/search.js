// "/" goes to the search, the arrows walk its matches, and Enter opens one. Filter forms keep their URLs short.

const form = document.getElementById("search");
const input = form.elements.q;
const found = document.getElementById("found");
let latest = Promise.resolve();

async function suggest(text) {
  const response = text.trim() && (await fetch(`/search?${new URLSearchParams({ q: text })}`));
  const html = response?.ok ? await response.text() : "";
  if (text === input.value) found.innerHTML = html;
}

input.addEventListener("input", () => (latest = suggest(input.value).catch(() => found.replaceChildren())));

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await latest;
  const best = found.querySelector("a");
  best ? best.click() : form.submit();
});

form.addEventListener("keydown", (event) => {
  const stops = [input, ...found.querySelectorAll("a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus();
  } else if (event.key === "Escape") {
    input.focus();
    found.replaceChildren();
  }
});

// Safari gives a clicked link no focus, which would close the list before the click ends.
found.addEventListener("mousedown", (event) => event.preventDefault());

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input:not([type=checkbox]), textarea, select")) {
    event.preventDefault();
    input.select();
    input.focus();
  }
});

document.querySelector(".filters")?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});
