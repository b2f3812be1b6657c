"use strict";
// A table that does not fit becomes a list of cards. Labelling the cells here keeps the rows' templates light.

(() => {
  function fit() {
    for (const table of document.querySelectorAll(".scroll > table:has(thead)")) {
      table.classList.remove("cards");
      if (table.offsetWidth <= table.parentElement.clientWidth + 1) continue;
      const labels = [...table.tHead.rows[0].cells].map((cell) => (cell.querySelector(".offscreen") ? "" : cell.textContent));
      for (const row of table.tBodies[0].rows) {
        for (const cell of row.cells) {
          cell.dataset.label = labels[cell.cellIndex] ?? "";
          cell.classList.toggle("blank", !cell.textContent.trim() && !cell.querySelector("input, button, summary"));
        }
      }
      table.classList.add("cards");
    }
  }

  fit();
  addEventListener("resize", fit);
  document.addEventListener("htmx:afterSettle", fit);
})();
