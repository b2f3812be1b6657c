"use strict";
// The idle timeout should follow the person: typing counts as activity, and a page's own polling does not.

(() => {
  const address = document.currentScript.dataset.active;
  let reported = Date.now();

  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (/\bevery\b/.test(detail.elt.getAttribute("hx-trigger"))) detail.headers["X-Polling"] = "true";
  });

  document.addEventListener("input", () => {
    if (Date.now() - reported < 60_000) return;
    reported = Date.now();
    fetch(address, { redirect: "manual" }).catch(() => {});
  });
})();
