// Expands, collapses and searches the loop tree.

const setOpen = (open) => all("details details").forEach((branch) => { branch.open = open; });

function findInTree(query) {
  const found = matching(query, all("summary, .store"), (row) => row.textContent);
  mark("match", found);
  return found;
}

function visitInTree(row) {
  for (let branch = row.closest("details"); branch; branch = branch.parentNode.closest("details")) branch.open = true;
  row.scrollIntoView({ block: "center" });
}

one("#expand").addEventListener("click", () => { one("details").open = true; setOpen(true); });
one("#collapse").addEventListener("click", () => setOpen(false));
onSearch(findInTree, visitInTree);
