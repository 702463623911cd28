// The shell: the list of turns beside one view, and the feed that keeps both up to date.

import { follow } from "./api.js";
import { fill, h } from "./dom.js";
import { prose, tickClocks } from "./format.js";
import { keyHelp, listenForKeys } from "./keys.js";
import { currentRoute } from "./routes.js";
import { RuntimeView } from "./runtime.js";
import { Sidebar } from "./sidebar.js";
import { StartView } from "./start.js";
import { icon } from "./status.js";
import { Title } from "./title.js";
import { TurnView } from "./turn/view.js";

const VIEWS = { start: StartView, runtime: RuntimeView, turn: TurnView };
const CONNECTION_TROUBLE = {
  lost: "Reconnecting. If P4 was stopped, run `p4 dashboard`.",
  refused: "This address is no longer valid. `p4 dashboard` prints the new one.",
};

const sidebar = new Sidebar();
const title = new Title();
const main = h("main", { tabindex: -1 });
const trouble = h(".trouble", { role: "alert" });
const menu = h(
  "button.list-switch",
  { onclick: () => showList(menu.ariaExpanded !== "true") },
  icon("menu"),
  "Turns",
);
let shown = {};

function showList(isShown) {
  menu.ariaExpanded = isShown;
}

function onUpdate(update) {
  if (update.connection) {
    const text = CONNECTION_TROUBLE[update.connection];
    fill(trouble, text && prose(text));
  }
  if (update.board) sidebar.showBoard(update.board);
  title.take(update);
  shown.view.take?.(update);
}

function navigate() {
  const route = currentRoute();
  const place = `${route.view}/${route.turnId}`;
  if (place !== shown.place) {
    shown.stop?.();
    shown.view?.close?.();
    const view = new VIEWS[route.view](route.turnId);
    shown = { place, view, stop: follow(route.turnId, onUpdate) };
    fill(main, view.element);
    title.watch(route.turnId);
    sidebar.showRoute(route);
  }
  shown.view.showRoute?.(route);
  showList(false);
}

const skip = h("button.skip", { onclick: () => main.focus() }, "Skip the list of turns");
document.body.append(skip, menu, sidebar.element, main, trouble, keyHelp);
sidebar.element.addEventListener("click", (event) => event.target.closest("a") && showList(false));
addEventListener("hashchange", navigate);
listenForKeys(sidebar);
setInterval(tickClocks, 1000);
navigate();
