// The run over time, under a drawing. Dragging out a window shows each link's figures for it.

const strip = one("#strip");
const { ends } = timeline.windows;
const starts = [0, ...ends.slice(0, -1)];
const total = ends.at(-1);
const along = (cycle) => `${(100 * cycle) / total}%`;
const grouped = (number) => Math.round(number).toLocaleString("en");

function placed(element, start, end) {
  Object.assign(element.style, { left: along(start), width: along(end - start) });
  return element;
}

function addTrack(name, title, parts) {
  strip.append(make("span", "", title), make("div", `track ${name}`, ...parts));
}

function addBars(name, counts, scale, most, title) {
  const rates = counts.map((count, n) => (count * scale) / (ends[n] - starts[n]));
  const top = Math.max(most, ...rates);
  addTrack(name, title(top), rates.map((rate, n) => {
    const bar = placed(make("i"), starts[n], ends[n]);
    bar.style.height = `${(100 * rate) / top}%`;
    bar.title = `${rate.toFixed(1)}, in cycles ${grouped(starts[n])} to ${grouped(ends[n] - 1)}`;
    return bar;
  }));
}

/** Spans that overlap get rows of their own, up to three. */
function addSpans() {
  const rowEnds = [];
  addTrack("spans", strip.dataset.spans, timeline.spans.map(({ title, start, end }) => {
    const free = rowEnds.findIndex((last) => last <= start);
    const row = free >= 0 ? free : rowEnds.length < 3 ? rowEnds.length : rowEnds.indexOf(Math.min(...rowEnds));
    const span = placed(make("b", "", title), start, end);
    rowEnds[row] = end;
    span.title = `${title}: cycles ${grouped(start)} to ${grouped(end - 1)}`;
    span.style.top = `${row * 16}px`;
    return span;
  }));
  one(".spans").style.height = `${Math.max(1, rowEnds.length) * 16}px`;
}

/** A link's counter, added up over some windows. */
const countIn = (counter, link, first, last) => timeline.windows[counter][link].slice(first, last + 1).reduce((a, b) => a + b);

function showWindow(first, last) {
  const isWhole = first === 0 && last === ends.length - 1;
  const cycles = ends[last] - starts[first];
  const sum = (counts) => counts.slice(first, last + 1).reduce((a, b) => a + b) / cycles;
  placed(one("#window"), starts[first], ends[last]).hidden = isWhole;
  one("output", strip).value = `Cycles ${grouped(starts[first])} to ${grouped(ends[last] - 1)}: `
    + `${(sum(timeline.windows.dram_bytes) * timeline.ghz).toFixed(1)} GB/s, ${sum(timeline.windows.busy).toFixed(1)} units busy. `
    + (isWhole ? "Drag to choose a window." : "Click to see the whole run.");
  for (const edge of timeline.windows.active ? all(".edge[id]") : []) {
    const link = edge.id.slice(2) - timeline.firstLink;
    const shares = ["active", "starve", "stall"].map((counter) => countIn(counter, link, first, last) / cycles);
    const notes = shares.map((share, n) => `${["a", "!v", "!r"][n]}:${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`);
    edge.style.setProperty("--busy", shares[0]);
    edge.dataset.note = isWhole ? "" : `in the window: ${notes.join(" ")}`;
    all("tspan", edge).forEach((note, n) => { note.textContent = notes[n % 3]; });
  }
  dispatchEvent(new CustomEvent("windowchange", { detail: isWhole }));
}

function windowAt(event) {
  const { left, width } = one(".track").getBoundingClientRect();
  const found = ends.findIndex((end) => end > ((event.clientX - left) / width) * total);
  return found < 0 ? ends.length - 1 : found;
}

const showWholeRun = () => showWindow(0, ends.length - 1);

addSpans();
addBars("traffic", timeline.windows.dram_bytes, timeline.ghz, timeline.peak, (top) => `DRAM, to ${grouped(top)} GB/s`);
addBars("busy", timeline.windows.busy, 1, 1, (top) => `Busy units, to ${grouped(top)}`);
strip.addEventListener("pointerdown", (press) => {
  const from = windowAt(press);
  let isDrag = false;
  strip.setPointerCapture(press.pointerId);
  strip.onpointermove = (event) => {
    isDrag ||= Math.abs(event.clientX - press.clientX) > 3;
    if (isDrag) showWindow(Math.min(from, windowAt(event)), Math.max(from, windowAt(event)));
  };
  strip.onpointerup = () => {
    strip.onpointermove = null;
    if (!isDrag) showWholeRun();
  };
});
showWholeRun();
