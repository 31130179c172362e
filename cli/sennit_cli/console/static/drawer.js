// The sidebar at phone width, where it covers the page until it is closed.

import { byId } from "./dom.js";

const isOpen = () => document.body.classList.contains("menu");

function show(open) {
  if (open === isOpen()) return;
  document.body.classList.toggle("menu", open);
  byId("menu").ariaExpanded = open;
  for (const covered of document.querySelectorAll("main > :not(header), header > :not(#menu)")) covered.inert = open;
  byId(open ? "new" : "menu").focus();
}

export function wireDrawer() {
  addEventListener("click", ({ target }) => {
    if (target.closest("#menu")) show(!isOpen());
    else if (target.closest("#sidebar a") || !target.closest("#sidebar")) show(false);
  }, { capture: true });
  addEventListener("keydown", ({ key }) => key === "Escape" && show(false));
  addEventListener("hashchange", () => show(false));
  addEventListener("resize", () => byId("menu").checkVisibility() || show(false));
}
