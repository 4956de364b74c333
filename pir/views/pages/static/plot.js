// Axes and shapes for plots. They are styled by attributes alone, so a saved SVG needs no sheet.

const SVG = Object.assign(make("div"), { innerHTML: "<svg/>" }).firstChild.namespaceURI;

function shape(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const numeral = (value) => value.toLocaleString("en", { maximumSignificantDigits: value < 1000 ? 3 : 12, maximumFractionDigits: value < 1000 ? 9 : 0, roundingPriority: "lessPrecision" });

/** Logarithmic when its values span a factor of ten or more. */
function axisFor(values, start, end) {
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const isLog = least > 0 && most >= 10 * least;
  const warp = isLog ? Math.log10 : Number;
  const margin = 0.06 * (warp(most) - warp(least)) || 0.1 * most || 1;
  const [low, high] = [warp(least) - margin, warp(most) + margin];
  const rounds = Array.from({ length: 90 }, (_, n) => [1, 2, 5][n % 3] * 10 ** (Math.floor(n / 3) - 12));
  const step = rounds.find((each) => (high - low) / each <= 7);
  const ticks = isLog
    ? rounds.filter((_, n) => high - low < 2.5 || n % 3 === 0)
    : Array.from({ length: 9 }, (_, n) => (Math.ceil(Math.max(0, low) / step) + n) * step);
  return {
    isLog,
    ticks: ticks.filter((tick) => low <= warp(tick) && warp(tick) <= high),
    at: (value) => Number((start + ((warp(value) - low) / (high - low)) * (end - start)).toFixed(1)),
  };
}

/** The frame, its rules, and the two axes' ticks and titles. */
function frameOf({ left, right, top, bottom }, x, y, xTitle, yTitle) {
  const rule = (d) => shape("path", { d, stroke: "currentColor", "stroke-opacity": 0.12 });
  const text = (at, anchor, words) => shape("text", { ...at, "text-anchor": anchor }, words);
  const titled = (axis, title) => title + (axis.isLog ? ", log scale" : "");
  return [
    ...x.ticks.flatMap((tick) => [rule(`M${x.at(tick)},${top}V${bottom}`), text({ x: x.at(tick), y: bottom + 16 }, "middle", numeral(tick))]),
    ...y.ticks.flatMap((tick) => [rule(`M${left},${y.at(tick)}H${right}`), text({ x: left - 6, y: y.at(tick) + 4 }, "end", numeral(tick))]),
    shape("path", { d: `M${left},${top}V${bottom}H${right}`, fill: "none", stroke: "currentColor" }),
    text({ x: (left + right) / 2, y: bottom + 36 }, "middle", titled(x, xTitle)),
    text({ transform: `translate(14 ${(top + bottom) / 2}) rotate(-90)` }, "middle", titled(y, yTitle)),
  ];
}
