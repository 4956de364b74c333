// Goes into and out of blocks. The address names the block, so the back button works.

function showTrail() {
  const links = [];
  for (let svg = shownDrawing(); svg; svg = drawings[svg.dataset.parent]) {
    links.unshift(Object.assign(make("a", "", svg.ariaLabel), { href: `#block${drawings.indexOf(svg)}` }));
  }
  one("#trail").replaceChildren(...links);
}

const addressed = () => Number(/^#block(\d+)$/.exec(location.hash)?.[1] ?? 0);

function followBlock() {
  showDrawing(drawings[addressed()] ?? drawings[0]);
}

function enter(event) {
  const block = event.target.closest("[data-opens]");
  if (block) location.hash = `block${block.dataset.opens}`;
}

one("#canvas").addEventListener("click", (event) => viewport().dragged || enter(event));
one("#canvas").addEventListener("keydown", (event) => event.key === "Enter" && enter(event));
addEventListener("hashchange", followBlock);
addEventListener("drawingchange", () => {
  const number = drawings.indexOf(shownDrawing());
  if (number !== addressed()) history.pushState(null, "", `#block${number}`);
  showTrail();
  select([], rowsAt(one(`[data-opens="${number}"]`)?.dataset.at));
});

showTrail();
followBlock();
