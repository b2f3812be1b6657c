"use strict";
// A request that fails leaves the page and its typing alone, and says what to do next.

(() => {
  // Longer than the database is given, so that its own message comes first.
  const PATIENCE_MS = 150_000;
  const dialog = document.getElementById("dialog");
  const template = document.getElementById("failure");
  const texts = template.dataset;
  const focusedAt = new WeakMap();
  let failed = null;

  const withdraw = () => document.querySelectorAll(".toast.failure").forEach((old) => old.remove());
  const token = () => document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1];

  function complain({ elt, xhr }, text) {
    const toast = template.content.firstElementChild.cloneNode(true);
    toast.querySelector("span").textContent = text;
    Object.assign(toast.querySelector("a"), { href: texts.signIn, hidden: xhr.status !== 401 });
    withdraw();
    failed = elt;
    // An open dialog covers the page, so the message has to be inside it.
    const place = dialog.open ? dialog.querySelector("footer") : null;
    place ? place.before(toast) : document.querySelector(".toasts").append(toast);
    if (place) toast.scrollIntoView({ block: "center" });
    // The button that was pressed lost the focus while it was disabled.
    const pressed = focusedAt.get(xhr);
    if (pressed?.matches("button") && elt.contains(pressed)) setTimeout(() => pressed.focus({ preventScroll: true }));
  }

  document.addEventListener("htmx:beforeRequest", ({ detail }) => focusedAt.set(detail.xhr, document.activeElement));

  // Signing in again in another tab changes the token, and the typing in this one must still be saved.
  document.addEventListener("submit", ({ target }) => {
    const field = target.elements.csrfmiddlewaretoken;
    if (field && token()) field.value = token();
  });

  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (detail.verb !== "get" && token()) detail.formData.set("csrfmiddlewaretoken", token());
    // An upload takes as long as it takes.
    if (!detail.elt.closest("form")?.querySelector("[type=file]")) detail.timeout ||= PATIENCE_MS;
  });

  document.addEventListener("htmx:responseError", ({ detail }) => {
    const { xhr } = detail;
    // A proxy's own error page is HTML, and not worth showing.
    const ours = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain") && xhr.responseText;
    complain(detail, ours || { 413: texts.tooLong, 414: texts.tooLong, 504: texts.timeout }[xhr.status] || texts.silent);
  });
  document.addEventListener("htmx:sendError", ({ detail }) => complain(detail, texts.silent));
  document.addEventListener("htmx:timeout", ({ detail }) => complain(detail, texts.timeout));
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (!detail.isError && detail.requestConfig.elt === failed) withdraw();
  });
})();
