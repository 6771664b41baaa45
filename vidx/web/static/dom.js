// Building elements. Strings only ever become text nodes, so no name can turn into markup.

/** `h("a.chip", { href, onclick }, "text", child)`. Attributes and children that are null or false are left out. */
export function h(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child != null && child !== false && child !== ""));
  return element;
}

/** A message from the server, with its `commands` set as code. */
export function prose(text) {
  return text.split("`").map((part, number) => (number % 2 ? h("code", {}, part) : part));
}

export function problem(error) {
  return h("p.problem", { role: "alert" }, prose(error.message));
}

export function waiting(text) {
  return h("p.waiting", {}, text);
}

/** A form that calls back with its fields, in place of loading a page. */
export function form(spec, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h(`form${spec}`, { onsubmit }, ...children);
}

let toastTimer;

export function toast(text, failed = false) {
  const element = fill(document.getElementById("toast"), prose(text));
  element.classList.toggle("failed", failed);
  element.togglePopover(false); // showing it again puts it above any dialog
  element.showPopover();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.togglePopover(false), failed ? 10000 : 4000);
}

/** Whether a key press is a shortcut, rather than typing or the browser's own. */
export function isShortcut(event) {
  const typing = event.target.closest("input:not([type=checkbox]), textarea, select");
  return !typing && !event.altKey && !event.ctrlKey && !event.metaKey;
}
