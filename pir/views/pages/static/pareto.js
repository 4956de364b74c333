// Plots a sweep, with each app's Pareto front, and ties each point to its row.

const FRAME = { left: 92, right: 700, top: 16, bottom: 400 };
const LINE = 16; // the height of a line under the plot
// Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes do so in grey.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"];
const MARKS = ["M-4,0a4,4 0 1,0 8,0a4,4 0 1,0 -8,0", "M-3.6,-3.6h7.2v7.2h-7.2z", "M0,-5l4.6,8h-9.2z", "M0,-5l5,5l-5,5l-5,-5z"];

const rows = all("tr[data-point]");
const twins = (element) => all(`[data-point="${element.dataset.point}"]`);
const distinct = (values) => [...new Set(values)];
const finished = data.points.map((point, number) => ({ ...point, number })).filter((point) => point.figures);
const apps = distinct(finished.map((point) => point.settings[0]));
const settingsOf = (point) => data.keys.map((key, n) => `${key}=${point.settings[n]}`).slice(1);

/** The points that no other matches in one figure and beats in the other, from left to right. */
function paretoFront(points, x, y) {
  const front = [];
  for (const point of points.toSorted((a, b) => x(a) - x(b) || y(a) - y(b))) {
    const last = front.at(-1);
    if (!last || y(point) < y(last) || (x(point) === x(last) && y(point) === y(last))) front.push(point);
  }
  return front;
}

/** Puts a number beside each point, on a side where no earlier number is. */
function numberAt(x, y, number, taken) {
  const spots = Array.from({ length: 60 }, (_, n) => [x + (n % 2 ? -12 : 12) * (1 + (n >> 2) * 1.3), y + (n & 2 ? 15 : -7)]);
  const spot = spots.find(([a, b]) => taken.every(([c, d]) => Math.abs(a - c) > 14 || Math.abs(b - d) > 10)) ?? spots[0];
  taken.push(spot);
  return shape("text", { class: "number-label", x: spot[0], y: spot[1], "text-anchor": "middle", "font-weight": "bold" }, number);
}

function drawPlot() {
  const [xName, yName, column, app] = ["x", "y", "colour", "app"].map((id) => one(`#${id}`).value);
  const points = finished.filter((point) => !app || point.settings[0] === app);
  const [xOf, yOf] = [xName, yName].map((name) => (point) => point.figures[name]);
  const x = axisFor(points.map(xOf), FRAME.left, FRAME.right);
  const y = axisFor(points.map(yOf), FRAME.bottom, FRAME.top);
  const fronts = apps.map((each) => paretoFront(points.filter((point) => point.settings[0] === each), xOf, yOf));
  const best = fronts.flat();
  const labels = distinct(best.map((point) => settingsOf(point).join("  ")));
  const numberOf = (point) => labels.indexOf(settingsOf(point).join("  ")) + 1;
  const groups = distinct(points.map((point) => point.settings[column]));
  const markOf = (group, isSolid) => {
    const colour = COLOURS[groups.indexOf(group) % COLOURS.length];
    return shape("path", { d: MARKS[groups.indexOf(group) % MARKS.length], stroke: colour, fill: isSolid ? colour : "#fff" });
  };
  const taken = best.map((point) => [x.at(xOf(point)), y.at(yOf(point)) + 4]);
  const below = (n) => FRAME.bottom + 64 + n * LINE;
  const height = below(Math.max(labels.length, groups.length));
  const svg = shape("svg", { width: 720, height, viewBox: `0 0 720 ${height}`, color: "#000", "font-family": "Helvetica, Arial, sans-serif", "font-size": 12 },
    shape("rect", { width: 720, height, fill: "#fff" }),
    ...frameOf(FRAME, x, y, data.figures[xName], data.figures[yName]),
    ...fronts.filter((front) => front.length).map((front) => shape("path", {
      d: front.map((point, n) => (n ? `H${x.at(xOf(point))}V` : `M${x.at(xOf(point))},`) + y.at(yOf(point))).join(""),
      fill: "none", stroke: "#777", "stroke-dasharray": "4 3",
    })),
    ...[...points.filter((point) => !best.includes(point)), ...best].map((point) => shape("g",
      { class: `point${best.includes(point) ? " best" : ""}`, "data-point": point.number, transform: `translate(${x.at(xOf(point))} ${y.at(yOf(point))})` },
      shape("title", {}, [point.settings[0], ...settingsOf(point), `${numeral(xOf(point))} ${data.figures[xName]}`, `${numeral(yOf(point))} ${data.figures[yName]}`].join("\n")),
      markOf(point.settings[column], best.includes(point)))),
    ...best.map((point) => numberAt(x.at(xOf(point)), y.at(yOf(point)), numberOf(point), taken)),
    ...groups.map((group, n) => shape("g", { transform: `translate(20 ${below(n) - 4})` },
      markOf(group, true), shape("text", { x: 10, y: 4 }, Number(column) ? `${data.keys[column]}=${group}` : group))),
    ...labels.map((label, n) => shape("text", { x: 190, y: below(n), "xml:space": "preserve" }, `${n + 1}:  ${label}`)));
  one("#plot").replaceChildren(svg);
  for (const row of rows) row.cells[0].textContent = "";
  for (const point of best) rows[point.number].cells[0].textContent = numberOf(point);
  for (const [n, row] of rows.entries()) row.classList.toggle("best", best.some((point) => point.number === n));
}

function savePlot() {
  const svg = new XMLSerializer().serializeToString(one("#plot svg"));
  const href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  Object.assign(make("a"), { href, download: "sweep.svg" }).click();
}

function filterPoints(query) {
  const matches = (row) => query.split(/\s+/).every((word) => (word.includes("=")
    ? settingsOf(data.points[row.dataset.point]).some((setting) => setting.toLowerCase() === word)
    : row.textContent.toLowerCase().includes(word)));
  mark("filtered", rows.filter((row) => !matches(row)).flatMap(twins));
  return query ? rows.filter(matches) : [];
}

if (finished.length) {
  one("#colour").append(...data.keys.map((key, n) => new Option(key, n)));
  one("#app").append(new Option("all apps", ""), ...apps.map((app) => new Option(app, app)));
  one("#app").parentNode.hidden = apps.length < 2;
  one("#colour").value = apps.length > 1 ? 0 : Math.min(1, data.keys.length - 1);
  one("#x").value = distinct(finished.map((point) => point.figures.chip_mm2.toFixed(6))).length > 1 ? "chip_mm2" : "units";
  one(".controls").addEventListener("change", drawPlot);
  one("#save").addEventListener("click", savePlot);
  drawPlot();
}
addEventListener("pointerover", (event) => {
  const element = event.target.closest("[data-point]");
  mark("selected", element ? twins(element) : []);
});
onSearch(filterPoints, (row) => mark("selected", twins(row)));
