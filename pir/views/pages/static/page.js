// What every page shares: the theme, tooltips, splitters and the search box.
"use strict";

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** Makes an element. Children that are strings stay text. */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** Gives a class to these elements, and takes it from all others. */
function mark(className, elements) {
  for (const element of all(`.${className}`)) element.classList.remove(className);
  for (const element of elements) element.classList.add(className);
}

/** Those whose text holds the query: first as their name, then as a whole word, then anyhow. */
function matching(query, items, textOf, nameOf = () => "") {
  const word = new RegExp(`(?<!\\w)${query.replace(/[^\w\s]/g, "\\$&")}(?!\\w)`, "i");
  const rank = (item) => (nameOf(item)?.toLowerCase() === query ? 0 : word.test(textOf(item)) ? 1 : 2);
  const found = query ? items.filter((item) => textOf(item).toLowerCase().includes(query)) : [];
  return Object.values(Object.groupBy(found, rank)).flat();
}

/** The source lines that a row stands for: its own, and those inside it if it begins a loop. */
const linesOfRow = (row) => new Set([row.dataset.at, ...(row.dataset.inside?.split(" ") ?? [])]);

/** `find(query)` gives a list of matches; `visit(match)` shows one. Enter steps through them. */
function onSearch(find, visit) {
  let matches = [];
  let position = 0;
  const box = one("#search");
  const step = (by) => {
    position = matches.length ? (position + by + matches.length) % matches.length : -1;
    one("#found").value = box.value.trim() ? `${position + 1}/${matches.length}` : "";
    if (matches.length) visit(matches[position]);
  };
  box.addEventListener("input", () => {
    matches = find(box.value.trim().toLowerCase());
    position = 0;
    step(0);
  });
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === box) return;
    event.preventDefault();
    box.select();
  });
}

function setUpTheme() {
  const root = document.documentElement;
  // A notebook's frame has no storage; the choice then lasts for this page only.
  const withStorage = (use) => { try { return use(localStorage); } catch { return null; } };
  root.dataset.theme = withStorage((storage) => storage.getItem("pir-theme")) ?? "";
  one("#theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    withStorage((storage) => storage.setItem("pir-theme", root.dataset.theme));
  });
}

/** Shows a shape's <title> at once. The title steps aside meanwhile, or it would show twice. */
function setUpTooltips() {
  const tooltip = one("#tooltip");
  let owner = null;
  let title = null;
  let text = "";
  const follow = (event) => {
    const shape = event.buttons ? null : event.target.closest?.("svg > g");
    if (shape !== owner) {
      if (title) title.textContent = text;
      owner = shape;
      title = shape && one("title", shape);
      text = title?.textContent ?? "";
      tooltip.textContent = [text, shape?.dataset.note].filter(Boolean).join("\n");
      tooltip.hidden = !tooltip.textContent;
      title?.replaceChildren();
    }
    if (tooltip.hidden) return;
    const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 8);
    const below = event.clientY + 18 + tooltip.offsetHeight < innerHeight;
    const top = below ? event.clientY + 18 : event.clientY - tooltip.offsetHeight - 10;
    Object.assign(tooltip.style, { left: 0, top: 0, translate: `${left}px ${Math.max(top, 0)}px` });
  };
  addEventListener("pointermove", follow);
  addEventListener("pointerdown", follow);
}

/** Dragging a splitter moves width between the nearest open panes on its two sides. */
function setUpSplitter(splitter) {
  splitter.addEventListener("pointerdown", (start) => {
    const panes = all("main > :not(.splitter, .collapsed, [hidden])");
    const after = panes.findIndex((pane) => pane.offsetLeft >= splitter.offsetLeft);
    if (after < 1) return;
    const widths = panes.map((pane) => pane.offsetWidth);
    const unit = 60; // so that even the narrowest pane, left alone, grows to fill the window
    for (const pane of all("main > .collapsed, main > [hidden]")) pane.style.flex = `${widths[after] / unit} 1 0`;
    start.preventDefault();
    splitter.setPointerCapture(start.pointerId);
    splitter.onpointermove = (event) => {
      const moved = event.clientX - start.clientX;
      const shift = Math.max(60 - widths[after - 1], Math.min(moved, widths[after] - 60));
      panes.forEach((pane, n) => {
        const change = n === after - 1 ? shift : n === after ? -shift : 0;
        pane.style.flex = `${(widths[n] + change) / unit} 1 0`;
      });
    };
    splitter.onpointerup = () => { splitter.onpointermove = null; };
  });
}

setUpTheme();
one(".sections [aria-current]")?.scrollIntoView({ inline: "center", block: "nearest" });
setUpTooltips();
all(".splitter").forEach(setUpSplitter);
