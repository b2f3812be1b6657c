"use strict";
// Working through a list by keyboard. Keys go by their place, so they work in a Russian layout too.

(() => {
  const PLACE = "place in the list";
  const rows = () => [...document.querySelectorAll("[data-row]")];
  const current = () => document.activeElement.closest("[data-row]");
  let last = null;

  function move(step) {
    const all = rows();
    const from = all.indexOf(current());
    const next = document.querySelector("a[rel=next]");
    if (step > 0 && from === all.length - 1 && next) return next.click();
    all[Math.min(Math.max(from + step, 0), all.length - 1)]?.focus();
  }

  document.addEventListener("keydown", (event) => {
    const typing = event.target.closest("textarea, select, input:not([type=checkbox])");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const key = event.code === "Period" ? "." : event.code.match(/^Key(.)$/)?.[1].toLowerCase();
    if (!key || !rows().length) return;
    if (key === "j" || key === "k") return move(key === "j" ? 1 : -1);
    const control = !event.repeat && current()?.querySelector(`[data-key="${key}"]`);
    if (control) {
      event.preventDefault();
      control.click();
    }
  });

  // An action reloads the page, and whatever has moved up into the same place is next.
  document.addEventListener("focusin", () => (last = current() || last));
  document.getElementById("dialog").addEventListener("close", () => last?.focus());
  addEventListener("pagehide", () => sessionStorage.setItem(PLACE, rows().indexOf(last)));
  if (performance.getEntriesByType("navigation")[0]?.type === "reload") {
    const all = rows();
    all[Math.min(Number(sessionStorage.getItem(PLACE) ?? -1), all.length - 1)]?.focus();
  }
})();
