// The page works without this script, which adds search, sorting, copying and the handling of focus.
"use strict";

const COPIED_FOR_MS = 1500;
// A long table takes a second to lay out, so its later rows wait until they are asked for.
const ROWS_AT_FIRST = 100;
const reportTitle = document.title;
const byName = new Intl.Collator(undefined, { numeric: true });
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function currentView() {
  return document.querySelector(".view:target") ?? document.getElementById("overview");
}

function markCurrentView() {
  const view = currentView();
  for (const link of all("nav a")) {
    link.ariaCurrent = link.hash === `#${view.dataset.under ?? view.id}` ? "page" : null;
  }
  document.title = view.id === "overview" ? reportTitle : `${view.querySelector("h1").textContent} · ${reportTitle}`;
}

function foldLaterRows(table) {
  const button = table.nextElementSibling;
  const matching = [...table.tBodies[0].rows].filter((row) => !row.hidden);
  matching.forEach((row, place) => row.classList.toggle("later", place >= ROWS_AT_FIRST && !table.dataset.whole));
  button.hidden = matching.length <= ROWS_AT_FIRST || Boolean(table.dataset.whole);
  button.textContent = `Show ${matching.length - ROWS_AT_FIRST} more`;
}

function search(input) {
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  const items = all(".searched tbody tr, .searched article", input.closest(".view"));
  for (const item of items) {
    const text = item.textContent.toLowerCase();
    item.hidden = !words.every((word) => text.includes(word));
  }
  const found = items.filter((item) => !item.hidden).length;
  const outcome = found ? `${found} of ${items.length} match` : `Nothing in this list matches “${input.value}”`;
  input.nextElementSibling.value = words.length ? outcome : "";
  all(".sortable", input.closest(".view")).forEach(foldLaterRows);
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const cell = (row) => row.cells[header.cellIndex];
  const isNumeric = header.matches(".n") || "key" in cell(body.rows[0]).dataset;
  const descending = header.ariaSort ? header.ariaSort === "ascending" : isNumeric;
  const number = (row) => Number(cell(row).dataset.key ?? cell(row).textContent.replace(/[^\d.]/g, ""));
  const compare = (one, other) =>
    isNumeric ? number(one) - number(other) : byName.compare(cell(one).textContent, cell(other).textContent);
  const rows = [...body.rows].sort((one, other) => (descending ? compare(other, one) : compare(one, other)));
  body.replaceChildren(...rows);
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = descending ? "descending" : "ascending";
  foldLaterRows(header.closest("table"));
}

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // A preview pane may deny the clipboard.
    getSelection().selectAllChildren(code);
    button.textContent = "Ctrl+C";
  }
  document.getElementById("announcer").textContent = `${button.textContent}: ${code.textContent}`;
  setTimeout(() => (button.textContent = "Copy"), COPIED_FOR_MS);
}

function lightEdge(target) {
  const number = target.closest("[data-edge]")?.dataset.edge;
  for (const part of all("[data-edge]", currentView())) part.classList.toggle("lit", part.dataset.edge === number);
}

for (const header of all(".sortable th:not(.timeline)")) {
  const button = Object.assign(document.createElement("button"), { type: "button" });
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}
for (const table of all(".sortable")) {
  table.after(Object.assign(document.createElement("button"), { type: "button", className: "more" }));
  table.nextElementSibling.addEventListener("click", () => {
    table.dataset.whole = "yes";
    foldLaterRows(table);
  });
  foldLaterRows(table);
}
addEventListener("input", (event) => search(event.target));
addEventListener("click", (event) => event.target.matches(".copy") && copy(event.target));
addEventListener("pointerover", (event) => lightEdge(event.target));
addEventListener("keydown", (event) => {
  const input = currentView().querySelector("input");
  if (event.key === "/" && input && event.target !== input && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    input.focus();
  }
});
addEventListener("hashchange", () => {
  markCurrentView();
  currentView().querySelector("h1").focus({ preventScroll: true });
});
// The address picks its view only once the page is parsed.
addEventListener("load", markCurrentView);
document.documentElement.classList.add("scripted");
