"use strict";
// What htmx and HTML do not do by themselves. Every page works without it, as plain links and forms.

const dialog = document.getElementById("dialog");

const actions = {
  dismiss: (button) => button.closest(".toast").remove(),
  cancel(link, event) {
    if (!dialog.contains(link)) return;
    event.preventDefault();
    dialog.close();
  },
  async copy(button) {
    const source = button.parentElement.previousElementSibling;
    // Plain HTTP has no clipboard API, but the selection can still be copied.
    source.select ? source.select() : getSelection().selectAllChildren(source);
    const written = navigator.clipboard?.writeText(source.value ?? source.textContent);
    const copied = (await written?.then(() => true, () => false)) || document.execCommand("copy");
    if (copied) button.nextElementSibling.textContent = button.dataset.done;
  },
  sections: (button) => (button.ariaExpanded = String(button.ariaExpanded !== "true")),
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
    dispatchEvent(new Event("resize"));
  },
  removeLayout(button) {
    button.closest("tr").remove();
    document.querySelector("[data-action=addLayout]").focus();
    document.getElementById("draft").dispatchEvent(new Event("input"));
  },
};

document.addEventListener("click", (event) => {
  const control = event.target.closest("[data-action]");
  if (control) actions[control.dataset.action](control, event);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !dialog.open && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    document.querySelector(".finder input")?.focus();
  }
});

document.addEventListener("htmx:configRequest", ({ detail }) => {
  // Filters live in the URL, and an empty one need not.
  if (detail.verb !== "get") return;
  for (const [name, value] of [...detail.formData]) if (value === "") detail.formData.delete(name);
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

// An action on a fact reloads the page. Whoever works by keyboard goes on from the same place.
(() => {
  const PLACE = "place among the facts";
  const facts = () => [...document.querySelectorAll("main .fact")];
  let last = null;
  document.addEventListener("focusin", ({ target }) => target.closest("main") && (last = target.closest(".fact")));
  addEventListener("pagehide", () => sessionStorage.setItem(PLACE, facts().indexOf(last)));
  if (performance.getEntriesByType("navigation")[0]?.type !== "reload") return;
  const place = Math.min(Number(sessionStorage.getItem(PLACE) ?? -1), facts().length - 1);
  facts()[place]?.querySelector("summary")?.focus({ preventScroll: true });
})();
