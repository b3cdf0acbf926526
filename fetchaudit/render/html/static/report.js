// The page works without this script, which adds search, sorting, copying and the handling of focus.
"use strict";

const COPIED_FOR_MS = 1500;
// A long table takes a second to lay out, so its later rows wait until they are asked for.
const ROWS_AT_FIRST = 100;
const reportTitle = document.title;
const noPage = document.getElementById("no-page");
const searchable = new WeakMap();
const byName = new Intl.Collator(undefined, { numeric: true });
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function currentView() {
  return document.querySelector(":target")?.closest(".view") ?? document.getElementById("overview");
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// Ends a command with what the reader asked for, as one word of a shell.
function complete(code, asked) {
  const word = /^[\w@%+=:,./-]+$/.test(asked) ? asked : `'${asked.replaceAll("'", `'"'"'`)}'`;
  code.textContent = `${code.dataset.start} ${asked.startsWith("-") ? "-- " : ""}${word}`;
}

function markCurrentView() {
  const view = currentView();
  for (const link of all("nav a")) {
    link.ariaCurrent = link.hash === `#${view.dataset.under ?? view.id}` ? "page" : null;
  }
  document.title = view.id === "overview" ? reportTitle : `${view.querySelector("h1").textContent} · ${reportTitle}`;
  const [, kind, name] = location.hash.match(/^#(?:(\w+)\/)?(.+)/) ?? [];
  noPage.hidden = !name || Boolean(document.querySelector(":target"));
  if (noPage.hidden) return;
  noPage.querySelector("span").textContent = `${kind ?? ""} ${decoded(name)}`.trim();
  for (const part of all("[data-for]", noPage)) {
    part.hidden = part.dataset.for !== kind;
    complete(part.querySelector("code"), decoded(name));
  }
}

// Back returns to the link that was followed. Any other arrival starts at what the address names.
function arrive() {
  markCurrentView();
  const left = history.state && all("a", currentView())[history.state.link];
  const card = document.querySelector("article:target");
  if (card?.hidden) search(Object.assign(currentView().querySelector("input"), { value: "" }));
  (left ?? card ?? (noPage.hidden ? currentView().querySelector("h1") : noPage)).focus({ preventScroll: true });
  if (history.state) scrollTo(0, history.state.top);
  else if (card) card.scrollIntoView();
  else scrollTo(0, 0);
}

function leaveBy(link) {
  history.replaceState({ link: all("a", currentView()).indexOf(link), top: scrollY }, "");
  const asked = link.closest(".search")?.querySelector("input").value;
  if (asked) search(Object.assign(document.querySelector("#pages input"), { value: asked }));
}

function foldLaterRows(table) {
  const button = table.nextElementSibling;
  const matching = [...table.tBodies[0].rows].filter((row) => !row.hidden);
  matching.forEach((row, place) => row.classList.toggle("later", place >= ROWS_AT_FIRST && !table.dataset.whole));
  button.hidden = matching.length <= ROWS_AT_FIRST || Boolean(table.dataset.whole);
  button.textContent = `Show ${matching.length - ROWS_AT_FIRST} more`;
}

// What an item can be found by: its whole ids, and the text that it shows and that is its own.
function wordsOf(item) {
  if (!searchable.has(item)) {
    const copy = item.cloneNode(true);
    const ids = [copy.dataset.name, copy.dataset.ids, ...all("[data-ids]", copy).map((part) => part.dataset.ids)];
    all(".filler, .commands, dt, svg", copy).forEach((part) => part.remove());
    all("*", copy).forEach((part) => part.append(" "));
    searchable.set(item, decoded(`${ids.join(" ")} ${copy.textContent}`).toLowerCase());
  }
  return searchable.get(item);
}

// A URL is found whatever its scheme, its fragment, its tracking parameters and the order of its query.
function partsOf(word, isForHosts) {
  const [path, query = ""] = word.replace(/^\w+:\/\//, "").replace(/#(?!!?\/).*/, "").split("?");
  if (isForHosts) return [path.split("/")[0]];
  const parameters = query.split("&").filter((one) => one && !/^(?:utm_|fbclid|gclid)/.test(one));
  return [path.replace(/\/+$/, ""), ...parameters].map(decoded);
}

function search(input) {
  const box = input.closest(".search");
  const asked = input.value.trim();
  const words = asked.toLowerCase().split(/\s+/).filter(Boolean).flatMap((word) => partsOf(word, box.dataset.for === "host"));
  const items = all(".searched tbody tr, .searched article", input.closest(".view"));
  for (const item of items) item.hidden = !words.every((word) => wordsOf(item).includes(word));
  const found = items.filter((item) => !item.hidden);
  const outcome = found.length ? `${found.length} of ${items.length} match` : `Nothing in this list matches “${asked}”`;
  box.querySelector("output").value = asked ? outcome : "";
  const hasNoPage = found.length === 1 && box.dataset.for !== "url" && !found[0].querySelector(":scope > :first-child a");
  const isAUrl = box.dataset.for === "url" && asked.includes("/");
  box.querySelector(".elsewhere").hidden = !asked || Boolean(found.length && !hasNoPage && !isAUrl);
  complete(box.querySelector("code"), hasNoPage ? found[0].dataset.name : asked);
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

for (const table of all("table:not(.unfolded)")) {
  const labels = [...table.tHead.rows[0].cells].map((header) => (header.matches(".timeline") ? "" : header.textContent));
  for (const row of table.tBodies[0].rows) {
    for (const cell of row.cells) if (cell.cellIndex && labels[cell.cellIndex]) cell.dataset.label = labels[cell.cellIndex];
  }
  table.classList.add("folds");
}
for (const header of all(".sortable th:not(.timeline)")) {
  header.dataset.label = header.textContent;
  const button = Object.assign(document.createElement("button"), { type: "button" });
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}
for (const table of all(".sortable")) {
  table.after(Object.assign(document.createElement("button"), { type: "button", className: "more" }));
  table.nextElementSibling.addEventListener("click", () => {
    const next = table.querySelector("tr.later:not([hidden])");
    table.dataset.whole = "yes";
    foldLaterRows(table);
    // The button goes, and must not take the focus with it.
    Object.assign(next, { tabIndex: -1 }).focus();
  });
  foldLaterRows(table);
}
addEventListener("input", (event) => search(event.target));
addEventListener("click", ({ target }) => {
  if (target.matches(".copy")) copy(target);
  else if (target.closest("a")) leaveBy(target.closest("a"));
});
addEventListener("beforeprint", () => all(".folded", currentView()).forEach((one) => (one.open = true)));
addEventListener("pointerover", (event) => lightEdge(event.target));
addEventListener("keydown", (event) => {
  const input = currentView().querySelector("input") ?? document.querySelector("#pages input");
  if (event.key === "/" && input && event.target !== input && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    if (!currentView().contains(input)) {
      addEventListener("hashchange", () => input.focus(), { once: true });
      location.hash = "pages";
    }
    input.focus();
  }
});
addEventListener("hashchange", arrive);
// The address picks its view only once the page is parsed.
addEventListener("load", markCurrentView);
document.documentElement.classList.add("scripted");
