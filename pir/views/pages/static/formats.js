// Switches the edges of a run between the annotation formats.

let shownFormat = one('#format [aria-pressed="true"]').value;

function showKey(format) {
  for (const key of all("[data-format]")) key.hidden = key.dataset.format !== format;
  for (const button of all("#format button")) button.ariaPressed = button.value === format;
}

function showFormat(format) {
  for (const [link, [notes, tone]] of Object.entries(annotations[format])) {
    const edge = document.getElementById(`go${link}`);
    edge.classList.remove("complete", "stalling", "starving");
    if (tone) edge.classList.add(tone);
    all("tspan", edge).forEach((note, n) => { note.textContent = notes[n % 3] ?? ""; });
  }
  showKey(format);
}

for (const button of all("#format button")) {
  button.addEventListener("click", () => {
    shownFormat = button.value;
    if (one("#strip")) showWholeRun();
    else showFormat(shownFormat);
  });
}
addEventListener("windowchange", ({ detail: isWhole }) => (isWhole ? showFormat(shownFormat) : showKey("pct")));
