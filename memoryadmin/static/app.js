"use strict";
// What htmx and HTML do not do by themselves. Every page works without it, as plain links and forms.

const dialog = document.getElementById("dialog");

function cookie(name) {
  return document.cookie.split("; ").find((pair) => pair.startsWith(name + "="))?.slice(name.length + 1);
}

function complain(text) {
  const toast = document.getElementById("failure").content.firstElementChild.cloneNode(true);
  if (text) toast.querySelector("span").textContent = text;
  document.querySelectorAll(".toast.error").forEach((old) => old.remove());
  // An open dialog covers the page, so the message has to be inside it.
  const place = dialog.open ? dialog.querySelector("footer") : null;
  place ? place.before(toast) : document.querySelector(".toasts").append(toast);
  toast.scrollIntoView({ block: "center" });
}

function closeMenus(except) {
  document.querySelectorAll(".menu[open]").forEach((menu) => menu !== except && menu.removeAttribute("open"));
}

const actions = {
  dismiss: (button) => button.closest(".toast").remove(),
  cancel(link, event) {
    if (!dialog.contains(link)) return;
    event.preventDefault();
    dialog.close();
  },
  print: () => window.print(),
  theme() {
    const root = document.documentElement;
    const now = root.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    root.dataset.theme = now === "dark" ? "light" : "dark";
    document.cookie = `theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
  },
  addLayout() {
    const rows = document.querySelector(".layouts tbody");
    rows.append(document.getElementById("blank-layout").content.cloneNode(true));
    rows.lastElementChild.querySelector("[name=namespace]").focus();
  },
  removeLayout(button) {
    button.closest("tr").remove();
    document.getElementById("draft").dispatchEvent(new Event("input"));
  },
};

document.addEventListener("click", (event) => {
  closeMenus(event.target.closest(".menu > summary")?.parentElement);
  const control = event.target.closest("[data-action]");
  if (control) actions[control.dataset.action](control, event);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus();
  if (event.key === "/" && !dialog.open && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    document.querySelector(".finder input")?.focus();
  }
});

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb === "get") {
    // Filters live in the URL, and an empty one need not.
    for (const [name, value] of [...detail.formData]) if (value === "") detail.formData.delete(name);
  } else {
    // Signing in again in another tab changes the token, and the typing in this one must still be saved.
    detail.formData.set("csrfmiddlewaretoken", cookie("csrftoken"));
  }
});

document.addEventListener("htmx:afterSwap", ({ detail }) => {
  if (detail.target !== dialog) return;
  if (!dialog.open) dialog.showModal();
  const wrong = dialog.querySelector("[aria-invalid=true]");
  const first = dialog.querySelector(
    "textarea, input:not([type=hidden], [type=radio]), input:checked, select, footer [data-action=cancel]",
  );
  (wrong || first)?.focus({ preventScroll: !wrong });
  if (!wrong) dialog.scrollTop = 0;
});

document.addEventListener("htmx:responseError", ({ detail }) => {
  const plain = detail.xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  complain(plain ? detail.xhr.responseText : "");
});
document.addEventListener("htmx:sendError", () => complain(""));
