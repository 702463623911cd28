// The pieces that forms and panels share.

import { fill, h } from "./dom.js";
import { prose } from "./format.js";

export const section = (title, ...body) => h("section", h("h2", title), body);
export const nothing = (text) => h("p.nothing", text);

export function field(label, input, hint) {
  return h("label.field", h("span.label", label, hint && h("span.hint", hint)), input);
}

export function checkbox(name, label) {
  return h("label.choice", h("input", { type: "checkbox", name }), label);
}

/** A place for what came of an action. `attempt` runs one at a time, and shows its result or its error. */
export function outcomeLine() {
  const element = h(".said", { role: "status" });
  let isBusy = false;
  element.attempt = async (action, button) => {
    if (isBusy) return;
    isBusy = true;
    button?.setAttribute("aria-busy", "true");
    fill(element);
    try {
      const result = await action();
      fill(element, result && h(".fine", result));
    } catch (error) {
      fill(element, h(".problem", prose(error.message)));
    }
    isBusy = false;
    button?.removeAttribute("aria-busy");
  };
  return element;
}

/** A form that is sent by its first button, or by Ctrl+Enter. */
export function form(selector, said, send, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    said.attempt(() => send(element.elements), element.querySelector("button"));
  };
  const onkeydown = (event) => {
    if (isEnter(event) && (event.ctrlKey || event.metaKey)) onsubmit(event);
  };
  const element = h(selector, { onsubmit, onkeydown }, children);
  return element;
}

/** Not the Enter that confirms a conversion in an input method, which Safari marks by its key code alone. */
export function isEnter(event) {
  return event.key === "Enter" && !event.isComposing && event.keyCode !== 229;
}
