// The difference between two listings.

const CONTEXT_ROWS = 3;

/**
 * Pairs [i, j] of equal lines, rising in both. The k-th copy of a line is paired with its k-th
 * copy, and the longest rising run of those pairs is kept, which takes n log n time. Each gap is
 * then matched again by itself, where its repeated lines are counted afresh.
 */
function commonLines(before, after, i0, i1, j0, j1, pairs) {
  while (i0 < i1 && j0 < j1 && before[i0] === after[j0]) pairs.push([i0++, j0++]);
  const places = new Map();
  for (let j = j1 - 1; j >= j0; j--) {
    if (!places.has(after[j])) places.set(after[j], []);
    places.get(after[j]).push(j);
  }
  const piles = [];
  for (let i = i0; i < i1; i++) {
    const j = places.get(before[i])?.pop();
    if (j === undefined) continue;
    let [low, high] = [0, piles.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (piles[middle].j < j) low = middle + 1;
      else high = middle;
    }
    piles[low] = { i, j, previous: piles[low - 1] };
  }
  const anchors = [];
  for (let anchor = piles.at(-1); anchor; anchor = anchor.previous) anchors.push(anchor);
  for (const { i, j } of anchors.reverse()) {
    commonLines(before, after, i0, i, j0, j, pairs);
    pairs.push([i, j]);
    [i0, j0] = [i + 1, j + 1];
  }
  if (anchors.length) commonLines(before, after, i0, i1, j0, j1, pairs);
  return pairs;
}

/** The lines of both listings, each with its `change`, and long unchanged runs left out. */
function difference(before, after) {
  // Temporaries are numbered afresh in each listing, so one new line would change all after it.
  const keys = (lines) => lines.map((line) => `${line.depth} ${line.text.replace(/%\d+/g, "%")}`);
  const pairs = commonLines(keys(before), keys(after), 0, before.length, 0, after.length, []);
  const merged = [];
  let [i, j] = [0, 0];
  for (const [nextI, nextJ] of [...pairs, [before.length, after.length]]) {
    for (; i < nextI; i++) merged.push({ ...before[i], change: "removed" });
    for (; j < nextJ; j++) merged.push({ ...after[j], change: "added" });
    if (j < after.length) merged.push({ ...after[j], change: "" });
    [i, j] = [i + 1, j + 1];
  }
  const shown = [];
  let skipped = 0;
  merged.forEach((line, n) => {
    const around = merged.slice(Math.max(0, n - CONTEXT_ROWS), n + CONTEXT_ROWS + 1);
    const wanted = around.some((each) => each.change);
    if (!wanted) skipped++;
    if (skipped && (wanted || n === merged.length - 1)) {
      shown.push({ depth: 0, text: `# unchanged lines: ${skipped}`, at: "", change: "skipped" });
      skipped = 0;
    }
    if (wanted) shown.push(line);
  });
  return shown;
}
