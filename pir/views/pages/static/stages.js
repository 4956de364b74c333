// Ties the panes together by source line, and shows what a pass changed.

const linesOf = (numbers) => numbers.map((n) => {
  const [depth, text, at] = data.lines[n];
  return { depth, text, at };
});
const sourceRows = all("#source .row");
const LEAST_WIDTH = 440; // of a pane that opens with the page
const shown = { at: new Set(), query: "", current: null };
const holdsQuery = (text) => shown.query !== "" && text.toLowerCase().includes(shown.query);
const classesOf = (line) => [
  shown.at.has(line.at) && "selected",
  holdsQuery(line.text) && "match",
  line === shown.current && "current",
];
const listings = new Map(
  all(".pane:not(#source)").map((pane) => [pane, new Listing(one(".listing", pane), classesOf)]),
);

/** Selects what comes from one source line, and scrolls to it in every pane but `origin`. */
function selectLine(at, origin) {
  const chosen = sourceRows.find((row) => row.dataset.at === at);
  shown.at = chosen ? linesOfRow(chosen) : new Set(at ? [at] : []);
  for (const row of sourceRows) row.classList.toggle("selected", row.dataset.at === at);
  if (origin?.id !== "source") one("#source .selected")?.scrollIntoView({ block: "nearest" });
  for (const [pane, listing] of listings) {
    const lines = listing.lines.filter((line) => shown.at.has(line.at));
    const total = listing.lines.length.toLocaleString("en");
    if (pane.id !== "difference") one("output", pane).value = `${at ? `${lines.length} of ` : ""}${total} lines`;
    if (lines.length && pane !== origin) listing.reveal(lines[0]);
    listing.draw();
  }
}

function findLines(query) {
  shown.query = query;
  shown.current = null;
  const found = [];
  for (const row of sourceRows) {
    if (row.classList.toggle("match", holdsQuery(one("code", row).textContent))) found.push({ pane: one("#source"), row });
  }
  for (const [pane, listing] of listings) {
    listing.draw();
    for (const line of pane.hidden ? [] : listing.lines) if (holdsQuery(line.text)) found.push({ pane, line });
  }
  return matching(query, found, ({ row, line }) => (row ? one("code", row).textContent : line.text));
}

function visitLine({ pane, row, line }) {
  pane.classList.remove("collapsed");
  shown.current = line;
  mark("current", row ? [row] : []);
  for (const listing of listings.values()) listing.draw();
  if (row) row.scrollIntoView({ block: "nearest" });
  else listings.get(pane).reveal(line);
}

/** What a pass is compared with: the text before it, or nothing if it begins a new stage. */
function listingBefore(number) {
  const staged = { stage: "program", listing: data.panes.program };
  const earlier = data.passes.slice(0, number).findLast((pass) => pass.listing) ?? staged;
  return earlier.stage === data.passes[number].stage ? earlier.listing : [];
}

function showPass(choice) {
  const pane = one("#difference");
  const pass = data.passes[choice];
  pane.hidden = !pass;
  one("#passes").value = pass ? choice : "";
  const room = pass ? 0 : Math.max(1, Math.floor(innerWidth / LEAST_WIDTH) - 1);
  Object.keys(data.panes).forEach((stage, n) => one(`#${stage}`).classList.toggle("collapsed", n >= room));
  if (!pass) return;
  const lines = pass.listing ? difference(linesOf(listingBefore(Number(choice))), linesOf(pass.listing)) : [];
  const count = (change) => lines.filter((line) => line.change === change).length;
  one("h2 span", pane).textContent = pass.name;
  one("output", pane).value = pass.listing ? `+${count("added")} −${count("removed")}` : "its text was not kept";
  one("p", pane).textContent = pass.purpose;
  one("ul", pane).replaceChildren(...pass.decisions.map((decision) => make("li", "", decision)));
  listings.get(pane).load(lines);
}

for (const [stage, numbers] of Object.entries(data.panes)) listings.get(one(`#${stage}`)).load(linesOf(numbers));
data.passes.forEach((pass, number) => {
  const idle = !pass.decisions.length && String(pass.listing) === String(listingBefore(number));
  if (idle) one("#passes").options[number + 1].append(": no change");
});
one("main").addEventListener("click", (event) => {
  const pane = event.target.closest(".pane");
  const row = event.target.closest(".row");
  if (row) selectLine(row.dataset.at, pane);
  if (!event.target.matches(".collapse")) return;
  pane.classList.toggle("collapsed");
  const first = listings.get(pane)?.lines.find((line) => shown.at.has(line.at));
  if (first) listings.get(pane).reveal(first);
});
// The address names the pass, so that the back button returns to it.
const followPass = () => showPass(/^#pass(\d+)$/.exec(location.hash)?.[1]);
function choosePass(choice) {
  history.pushState(null, "", choice === "" ? "#" : `#pass${choice}`);
  followPass();
}
one("#passes").addEventListener("change", (event) => choosePass(event.target.value));
one("#close").addEventListener("click", () => choosePass(""));
addEventListener("popstate", followPass);
addEventListener("keydown", (event) => event.key === "Escape" && selectLine(""));
onSearch(findLines, visitLine);
followPass();
selectLine(/^#(\d+:\d+)$/.exec(location.hash)?.[1] ?? "");
