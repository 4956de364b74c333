// Selection, search and folds in a drawing, and their ties to the source beside it.

const drawings = all(".drawing");
const viewports = new Map();
const shownDrawing = () => drawings.find((svg) => !svg.hasAttribute("hidden"));
const endsOf = (edge) => edge.dataset.ends.split(" ").filter(Boolean).map(Number);
const rowsAt = (at) => (at ? at.split(" ").flatMap((key) => all(`.row[data-at="${key}"]`)) : []);

function viewport() {
  const svg = shownDrawing();
  if (!viewports.has(svg)) viewports.set(svg, new Viewport(svg));
  return viewports.get(svg);
}

function showDrawing(svg) {
  if (svg === shownDrawing()) return;
  for (const each of drawings) each.toggleAttribute("hidden", each !== svg);
  viewport().fit();
  dispatchEvent(new Event("drawingchange"));
}

/** Shows the nodes of open folds, and the edges between them. */
function applyFolds(svg) {
  const open = all(".fold", svg).map((fold) => fold.classList.contains("open"));
  const nodes = all(".node", svg);
  const visible = nodes.map((node) => open[node.dataset.fold]);
  nodes.forEach((node, n) => node.toggleAttribute("hidden", !visible[n]));
  for (const edge of all(".edge", svg)) {
    const [source, ...targets] = endsOf(edge);
    edge.toggleAttribute("hidden", !visible[source] || !targets.some((n) => visible[n]));
  }
  for (const bundle of all(".bundle", svg)) bundle.toggleAttribute("hidden", endsOf(bundle).every((n) => open[n]));
}

function unfold(shapes) {
  const svg = shownDrawing();
  const [folds, nodes] = [all(".fold", svg), all(".node", svg)];
  if (!folds.length) return;
  for (const shape of shapes) {
    const members = shape.matches(".edge") ? endsOf(shape).slice(0, 2).map((n) => nodes[n]) : [shape];
    for (const node of members) folds[node.dataset.fold].classList.add("open");
  }
  applyFolds(svg);
}

/** Fades all but these shapes and their neighbours, and marks their source lines. */
function select(shapes, rows = shapes.flatMap((shape) => rowsAt(shape.dataset.at))) {
  const svg = shownDrawing();
  const nodes = all(".node", svg);
  const chosen = new Set(shapes);
  const edges = all(".edge", svg).filter(
    (edge) => chosen.has(edge) || endsOf(edge).some((n) => chosen.has(nodes[n])),
  );
  mark("selected", [...shapes, ...rows]);
  mark("near", edges.flatMap((edge) => [edge, ...endsOf(edge).map((n) => nodes[n])]));
  svg.classList.toggle("focused", shapes.length > 0);
  rows[0]?.scrollIntoView({ block: "nearest" });
}

function visit(shape) {
  showDrawing(shape.ownerSVGElement);
  unfold([shape]);
  select([shape]);
  mark("current", [shape]);
  viewport().reveal(shape);
}

function findShapes(query) {
  const link = /^(?:go)?(\d+)$/.exec(query);
  const found = link && one(".edge[id]")
    ? all(`#go${link[1]}`)
    : matching(query, all(".node, .edge"), (shape) => shape.textContent, (shape) => shape.dataset.name);
  mark("match", found);
  mark("current", []);
  select([]);
  return found;
}

function selectLine(row) {
  const from = (lines, within) => all(":is(.node, .edge)[data-at]", within)
    .filter((shape) => shape.dataset.at.split(" ").some((at) => lines.has(at)));
  const [own, inside] = [new Set([row.dataset.at]), linesOfRow(row)];
  const deepest = from(own, document).at(-1);
  if (deepest && !from(own, shownDrawing()).length) showDrawing(deepest.ownerSVGElement);
  const shapes = from(inside, shownDrawing());
  unfold(shapes);
  select(shapes, [row]);
  viewport().include(shapes.filter((shape) => shape.matches(".node")));
}

/** Goes to the link or the unit that an address such as `#go12` or `#unit3` names. */
function follow(address) {
  const [, kind, number] = /^#(go|unit)(\d+)$/.exec(address) ?? [];
  const shape = kind && one(kind === "go" ? address : `[data-node="${number}"]`);
  if (shape) visit(shape);
}

const followLink = () => follow(location.hash);

one("#canvas").addEventListener("click", (event) => {
  if (!event.target.closest(".drawing") || viewport().dragged) return;
  const fold = event.target.closest(".fold");
  const shape = event.target.closest(".node, .edge");
  if (fold) {
    fold.classList.toggle("open");
    applyFolds(shownDrawing());
  }
  mark("current", []);
  select(shape && !shape.dataset.opens ? [shape] : []);
});
one(".source").addEventListener("click", (event) => {
  const row = event.target.closest(".row");
  if (row?.matches(".selected")) select([]);
  else if (row) selectLine(row);
});
for (const chip of all('a[href^="#go"], a[href^="#unit"]')) {
  chip.addEventListener("click", (event) => {
    event.preventDefault(); // in a notebook's frame, following it would load the notebook
    follow(chip.getAttribute("href"));
  });
}
one("#zoom-in").addEventListener("click", () => viewport().zoom(1.5));
one("#zoom-out").addEventListener("click", () => viewport().zoom(1 / 1.5));
one("#zoom-fit").addEventListener("click", () => viewport().fitWhole());
addEventListener("keydown", (event) => event.key === "Escape" && select([]));
addEventListener("hashchange", followLink);
onSearch(findShapes, visit);

viewport();
const allFolds = all(".fold", shownDrawing());
for (const edge of allFolds.length ? all(".edge.blamed") : []) {
  allFolds[one(`[data-node="${endsOf(edge)[0]}"]`).dataset.fold].classList.add("blamed");
}
const shareOf = (row) => Number(row.style.getPropertyValue("--share"));
const costliest = all(".row.blamed").toSorted((a, b) => shareOf(b) - shareOf(a))[0];
if (costliest) one(".source").scrollTop += costliest.getBoundingClientRect().top - one(".source").getBoundingClientRect().top - 90;
followLink();
