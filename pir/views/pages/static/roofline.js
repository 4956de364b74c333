// The run as a point under the chip's roofline.

for (const figure of all("#roofline")) {
  const { peak, bandwidth, intensity, rate } = JSON.parse(figure.dataset.figures);
  const frame = { left: 66, right: 390, top: 12, bottom: 170 };
  const ridge = peak / bandwidth;
  const [least, most] = [Math.min(intensity, ridge) / 4, Math.max(intensity, ridge) * 4];
  const x = axisFor([least, most], frame.left, frame.right);
  const y = axisFor([Math.min(rate, least * bandwidth, peak / 10), peak], frame.bottom, frame.top);
  const roof = [least, ridge, most].map((each) => `${x.at(each)},${y.at(Math.min(peak, each * bandwidth))}`);
  figure.prepend(shape("svg", { viewBox: "0 0 400 212", fill: "currentColor", "font-size": 11 },
    ...frameOf(frame, x, y, "operations a DRAM byte", "operations a cycle"),
    shape("path", { d: `M${roof.join("L")}`, fill: "none", stroke: "var(--accent)", "stroke-width": 2 }),
    shape("circle", { cx: x.at(intensity), cy: y.at(rate), r: 5, fill: "var(--blame)" })));
}
