// A click on a word opens its panel, and closes the others of its sentence.
for (const word of document.querySelectorAll(".sentence button")) {
  word.addEventListener("click", () => {
    const opens = word.getAttribute("aria-expanded") === "false";
    for (const other of word.parentElement.querySelectorAll("button")) {
      const isOpen = opens && other === word;
      other.setAttribute("aria-expanded", isOpen);
      document.getElementById(other.getAttribute("aria-controls")).hidden = !isOpen;
    }
  });
}

// Each meaning is in the page once, and becomes the tooltip of every mention.
const rows = [...document.querySelectorAll("#meanings tr")];
const meanings = new Map(rows.map((row) => [row.cells[0].textContent, row.cells[1].textContent]));
for (const feature of document.querySelectorAll(".panel i")) {
  feature.title = meanings.get(feature.textContent) ?? "";
}
