// Pans and zooms an SVG by changing its viewBox.

const LARGEST_FIT = 1.45; // a small drawing is not blown up beyond this
const FAR = 0.4; // below this scale, lines keep a width that can be seen
const BUTTONS = 44; // the width that the zoom buttons take
const READABLE = 1.1; // the scale at which a search shows its match

/** Where a text begins, found without laying it out. */
function anchorOf(text) {
  const [, dx, dy] = /\((\S+) (\S+)\)/.exec(text.parentNode.getAttribute("transform")) ?? [0, 0, 0];
  return { x: Number(dx) + Number(text.getAttribute("x")), y: Number(dy) + Number(text.getAttribute("y")) };
}

class Viewport {
  constructor(svg) {
    this.svg = svg;
    const { x, y, width, height } = svg.viewBox.baseVal;
    this.whole = { x, y, width, height };
    // A drawing may name the part of itself to show first.
    const [x0, y0, width0, height0] = svg.dataset.start?.split(" ").map(Number) ?? [x, y, width, height];
    this.home = { x: x0, y: y0, width: width0, height: height0 };
    this.touched = false; // until it is, the drawing keeps fitting its window
    this.dragged = false;
    // A dense drawing shows only the text that is in view and large enough to read.
    this.texts = all(".dense :is(.node, .edge) text", svg).map((text) => (
      { text, ...anchorOf(text), least: text.hasAttribute("class") ? FAR : FAR * 0.7 }
    ));
    svg.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    svg.addEventListener("pointerdown", (event) => this.onPress(event));
    this.fit();
    new ResizeObserver(() => (this.touched ? this.draw() : this.fit())).observe(svg.parentNode);
  }

  get window() {
    return this.svg.parentNode.getBoundingClientRect();
  }

  /** Centres a box in the part of the window that the key, the trail and the buttons leave free. */
  show(box, largest) {
    const top = one("#trail") ? 48 : 8;
    const bottom = one(".key").offsetHeight + 16;
    const { width, height } = this.window;
    const free = Math.max(height - top - bottom, 40);
    this.scale = Math.min(largest, Math.max(width - 24 - BUTTONS, 40) / box.width, free / box.height);
    this.x = box.x + box.width / 2 + BUTTONS / 2 / this.scale;
    this.y = box.y + box.height / 2 + (bottom - top) / 2 / this.scale;
    this.draw();
  }

  fit() {
    this.show(this.whole, LARGEST_FIT);
    this.smallest = this.scale / 2;
    this.show(this.home, LARGEST_FIT);
    // A part near the drawing's side is not centred, since that would show empty space.
    const slack = Math.max(0, (this.whole.width - (this.window.width - 24 - BUTTONS) / this.scale) / 2);
    const middle = this.whole.x + this.whole.width / 2 + BUTTONS / 2 / this.scale;
    this.x = Math.max(middle - slack, Math.min(middle + slack, this.x));
    this.draw();
    this.touched = false;
  }

  fitWhole() {
    this.home = this.whole;
    this.fit();
  }

  /** Brings a shape to the middle, large enough to read. */
  reveal(shape) {
    const text = one("text", shape);
    this.show(text ? { ...anchorOf(text), width: 1, height: 1 } : shape.getBBox(), Math.max(this.scale, READABLE));
    this.touched = true;
  }

  /** Shows all of these nodes, as large as they fit. */
  include(nodes) {
    if (!nodes.length) return;
    const corners = nodes.flatMap((node) => {
      const { e: x, f: y } = node.transform.baseVal[0].matrix;
      const { width, height } = one("rect, ellipse", node).getBBox();
      return [[x, y], [x + width, y + height]];
    });
    const [[x, right], [y, bottom]] = [0, 1].map((n) => [Math.min, Math.max].map((pick) => pick(...corners.map((each) => each[n]))));
    this.show({ x: x - 30, y: y - 30, width: right - x + 60, height: bottom - y + 60 }, Math.max(this.scale, READABLE));
    this.touched = true;
  }

  /** Zooms about a point, given in pixels from the middle of the window. */
  zoom(factor, dx = 0, dy = 0) {
    const scale = Math.min(8, Math.max(this.smallest, this.scale * factor));
    this.x += dx / this.scale - dx / scale;
    this.y += dy / this.scale - dy / scale;
    this.scale = scale;
    this.move();
  }

  move() {
    this.touched = true;
    this.draw();
  }

  draw() {
    const width = this.window.width / this.scale;
    const height = this.window.height / this.scale;
    this.svg.classList.toggle("far", this.scale < FAR);
    this.svg.setAttribute("viewBox", `${this.x - width / 2} ${this.y - height / 2} ${width} ${height}`);
    for (const { text, x, y, least } of this.texts) {
      const inside = Math.abs(x - this.x) < width / 2 + 160 && Math.abs(y - this.y) < height / 2 + 40;
      text.classList.toggle("legible", inside && this.scale >= least);
    }
  }

  onWheel(event) {
    event.preventDefault();
    const { left, top, width, height } = this.window;
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
    this.zoom(2 ** (-pixels / 350), event.clientX - left - width / 2, event.clientY - top - height / 2);
  }

  onPress(start) {
    if (start.button) return;
    const { x, y } = this;
    const released = new AbortController();
    this.dragged = false;
    addEventListener("pointermove", (event) => {
      const [dx, dy] = [event.clientX - start.clientX, event.clientY - start.clientY];
      this.dragged ||= Math.hypot(dx, dy) > 4;
      if (!this.dragged) return;
      this.x = x - dx / this.scale;
      this.y = y - dy / this.scale;
      this.move();
    }, released);
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => released.abort(), released);
  }
}
