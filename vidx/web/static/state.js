// The address bar holds the page's state, so that reloading, bookmarks and the back button all work.

const listeners = [];

export function state() {
  return Object.fromEntries(new URLSearchParams(location.search));
}

/** The address of another view. The concept being taught comes along. */
export function address(next) {
  const given = Object.entries({ teach: state().teach, ...next }).filter(([, value]) => value != null && value !== "");
  return given.length ? `/?${new URLSearchParams(given)}` : "/";
}

export function go(next, { replace = false } = {}) {
  visit(address(next), replace);
}

export function change(some, options) {
  go({ ...state(), ...some }, options);
}

export function onChange(listener) {
  listeners.push(listener);
}

function visit(url, replace) {
  history[replace || url === location.pathname + location.search ? "replaceState" : "pushState"](null, "", url);
  announce();
}

function announce() {
  for (const listener of listeners) listener();
}

addEventListener("popstate", announce);
addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([download])");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(link.getAttribute("href"), false);
});
