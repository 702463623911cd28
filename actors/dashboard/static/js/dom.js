// Building the page. Strings only ever become text nodes, and the content security policy forbids the rest.

const SVG = "http://www.w3.org/2000/svg";
// Characters that would hide text or reorder it, so that a command or a diff reads as another.
const DECEPTIVE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069]/g;

export function visible(text) {
  return String(text).replace(DECEPTIVE, (found) => {
    const code = found.charCodeAt(0);
    return code < 32 ? String.fromCharCode(0x2400 + code) : `<U+${code.toString(16).toUpperCase()}>`;
  });
}

/** `h("a.button.quiet", {href}, "Text")`. The attributes may be left out, and so may any child. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  return furnish(element, rest);
}

export function svg(tag, ...rest) {
  return furnish(document.createElementNS(SVG, tag), rest);
}

export function fill(element, ...children) {
  element.replaceChildren(nodes(children));
  return element;
}

/** Makes these the element's children. Those that stay are not moved, so they keep focus and selection. */
export function arrange(element, children) {
  const wanted = new Set(children);
  for (const child of [...element.children]) if (!wanted.has(child)) child.remove();
  let next = element.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else element.insertBefore(child, next);
  }
}

/** An element that is drawn again only when `update` is given other data than before. */
export function part(selector, draw) {
  const element = h(selector);
  let drawn;
  element.update = (...data) => {
    const signature = JSON.stringify(data);
    if (signature !== drawn) fill(element, draw(...data));
    drawn = signature;
    return element;
  };
  return element;
}

/** A disclosure whose body is built when it is first opened. */
export function fold(summary, drawBody, open = false) {
  const details = h("details", { open }, h("summary", summary));
  const build = () => details.childElementCount === 1 && details.append(h(".unfolded", drawBody()));
  details.addEventListener("toggle", build);
  if (open) build();
  return details;
}

/** A list of names and values. A value that is not there leaves its line out. */
export function facts(values) {
  const given = Object.entries(values).filter(([, value]) => isShown(value));
  return h(
    "dl.facts",
    given.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

export function markCurrent(link, isCurrent) {
  link.ariaCurrent = isCurrent ? "page" : null;
}

function furnish(element, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(nodes(rest));
  return element;
}

function nodes(children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity).filter(isShown)) {
    fragment.append(child instanceof Node ? child : visible(child));
  }
  return fragment;
}

function isShown(child) {
  return child != null && child !== false && child !== "";
}
