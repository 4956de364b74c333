// Switches the edges of a run between the annotation formats.

function showFormat(format) {
  annotations[format].forEach(([notes, tone], link) => {
    const edge = document.getElementById(`go${link}`);
    edge.classList.remove("complete", "stalling", "starving");
    if (tone) edge.classList.add(tone);
    all("tspan", edge).forEach((note, n) => { note.textContent = notes[n % 3] ?? ""; });
  });
  for (const key of all("[data-format]")) key.hidden = key.dataset.format !== format;
  for (const button of all("#format button")) button.ariaPressed = button.value === format;
}

for (const button of all("#format button")) button.addEventListener("click", () => showFormat(button.value));
