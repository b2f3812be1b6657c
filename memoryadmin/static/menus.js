"use strict";
// Menus are <details> elements. This adds what people expect of a menu: Escape, arrows, and staying on the screen.

(() => {
  const MARGIN = 8;
  const opened = () => document.querySelector(".menu[open]");

  function close(menu) {
    // Focus inside a closed menu is lost, and a dialog that the menu opened could not give it back.
    if (menu.contains(document.activeElement)) menu.firstElementChild.focus({ preventScroll: true });
    menu.open = false;
  }

  function closeAllBut(kept) {
    for (const menu of document.querySelectorAll(".menu[open]")) if (menu !== kept) close(menu);
  }

  function keepOnScreen(menu) {
    const list = menu.lastElementChild;
    list.style.translate = "";
    const { left, right } = list.getBoundingClientRect();
    const shift = Math.max(MARGIN - left, Math.min(0, document.documentElement.clientWidth - MARGIN - right));
    list.style.translate = `${shift}px`;
    list.scrollIntoView({ block: "nearest" });
  }

  // After the click has done its work: htmx forgets which button submits a form once that button loses the focus.
  document.addEventListener("click", ({ target }) => setTimeout(closeAllBut, 0, target.closest(".menu > summary")?.parentElement));
  document.addEventListener("keyup", ({ key, target }) => key === "Tab" && closeAllBut(target.closest(".menu")));
  document.addEventListener("toggle", ({ target }) => target.matches(".menu[open]") && keepOnScreen(target), true);

  document.addEventListener("keydown", (event) => {
    const menu = opened();
    if (!menu) return;
    if (event.key === "Escape") return close(menu);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const items = [...menu.lastElementChild.querySelectorAll("a, button")];
    const from = items.indexOf(document.activeElement);
    items.at(from < 0 ? Math.min(step, 0) : (from + step) % items.length)?.focus();
  });
})();
