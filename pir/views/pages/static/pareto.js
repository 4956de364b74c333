// Ties each point of the plot to its row, and keeps those that match every word of the search.

const twins = (element) => all(`[data-point="${element.dataset.point}"]`);

function filterPoints(query) {
  const rows = all("tr[data-point]");
  const words = query.split(/\s+/);
  const matches = (row) => {
    const settings = row.dataset.label.toLowerCase().split(" ");
    const text = row.textContent.toLowerCase();
    return words.every((word) => (word.includes("=") ? settings.includes(word) : text.includes(word)));
  };
  mark("filtered", rows.filter((row) => !matches(row)).flatMap(twins));
  return query ? rows.filter(matches) : [];
}

addEventListener("pointerover", (event) => {
  const element = event.target.closest("[data-point]");
  mark("selected", element ? twins(element) : []);
});
onSearch(filterPoints, (row) => mark("selected", twins(row)));
