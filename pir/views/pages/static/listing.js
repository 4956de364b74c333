// A pane of IR text. Only the rows near the window exist, so any length stays quick.

const ROW_HEIGHT = 19;
const SPARE_ROWS = 150; // kept above and below the window
const TOKENS = new RegExp([
  /(?<comment>#.*)/,
  /(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')/,
  /(?<wire>\bgo\d+(?:\.\d+)?)/,
  /(?<keyword>^(?:def|kernel|chip|unit|tile|link|route|context|merge|stream|client|table|uses|carry|next|send|wait|tap|task|parallel|return|yield|assert|write|push|request)\b(?! =)|\b(?:for|in|while|if|else|take|from)\b)/,
  /(?<number>(?<![\w.%])-?(?:0x[\da-f]+|\d+(?:\.\d+)?(?:e[-+]?\d+)?)\b)/,
  /(?<callee>(?<= = )[a-z]\w*(?= [\w%-])|\b[a-z_]\w*(?=\())/,
].map((pattern) => pattern.source).join("|"), "g");

function coloured(text) {
  const code = make("code");
  let done = 0;
  for (const token of text.matchAll(TOKENS)) {
    const kind = Object.keys(token.groups).find((name) => token.groups[name]);
    code.append(text.slice(done, token.index), make("span", kind, token[0]));
    done = token.index + token[0].length;
  }
  code.append(text.slice(done));
  return code;
}

/** Each line is {depth, text, at, change}. `classesOf(line)` says how to mark it. */
class Listing {
  constructor(element, classesOf) {
    this.element = element;
    this.classesOf = classesOf;
    this.body = element.appendChild(make("div", "rows"));
    element.addEventListener("scroll", () => this.draw());
    element.addEventListener("click", (event) => {
      const { fold } = event.target.dataset;
      if (fold === undefined) return;
      event.stopPropagation();
      this.lines[fold].folded = !this.lines[fold].folded;
      this.arrange();
    });
    this.load([]);
  }

  load(lines) {
    this.lines = lines;
    const widest = lines.reduce((most, line) => Math.max(most, 2 * line.depth + line.text.length), 0);
    this.body.style.width = `${widest + 10}ch`;
    this.element.scrollTop = 0;
    this.arrange();
  }

  /** Works out which lines no folded block hides. */
  arrange() {
    let hiddenBelow = Infinity;
    this.visible = [];
    this.lines.forEach((line, number) => {
      if (line.depth > hiddenBelow) return;
      hiddenBelow = line.folded ? line.depth : Infinity;
      this.visible.push(number);
    });
    this.body.style.height = `${(this.visible.length + 1) * ROW_HEIGHT}px`;
    this.body.replaceChildren();
    this.rows = new Map();
    this.draw();
  }

  draw() {
    const top = Math.floor(this.element.scrollTop / ROW_HEIGHT);
    const first = Math.max(0, top - SPARE_ROWS);
    const last = Math.min(this.visible.length, top + Math.ceil(innerHeight / ROW_HEIGHT) + SPARE_ROWS);
    for (const [place, row] of this.rows) {
      if (place >= first && place < last) continue;
      row.remove();
      this.rows.delete(place);
    }
    let following = null;
    for (let place = last - 1; place >= first; place--) {
      if (!this.rows.has(place)) this.rows.set(place, this.body.insertBefore(this.row(place), following));
      following = this.rows.get(place);
      const line = this.lines[this.visible[place]];
      following.className = ["row", line.change, line.folded && "folded", ...this.classesOf(line)].filter(Boolean).join(" ");
    }
  }

  row(place) {
    const number = this.visible[place];
    const line = this.lines[number];
    const gutter = make("i", "", { added: "+", removed: "−" }[line.change] ?? "");
    if (line.change === undefined && this.lines[number + 1]?.depth > line.depth) {
      gutter.append(line.folded ? "▸" : "▾");
      gutter.dataset.fold = number;
    }
    const row = make("div", "", gutter, coloured(line.text));
    row.dataset.at = line.at;
    row.style.cssText = `top:${place * ROW_HEIGHT + 6}px;--depth:${line.depth}`;
    return row;
  }

  /** Unfolds the blocks around a line, and scrolls to it unless it is in view. */
  reveal(line) {
    const number = this.lines.indexOf(line);
    let depth = line.depth;
    for (let above = number - 1; above >= 0 && depth > 0; above--) {
      if (this.lines[above].depth >= depth) continue;
      depth = this.lines[above].depth;
      this.lines[above].folded = false;
    }
    if (!this.visible.includes(number)) this.arrange();
    const top = this.visible.indexOf(number) * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.element;
    if (top < scrollTop || top > scrollTop + clientHeight - 3 * ROW_HEIGHT) this.element.scrollTop = top - clientHeight / 4;
    this.draw();
  }
}
