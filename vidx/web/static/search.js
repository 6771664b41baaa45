// Searching by concept, words, a picture or a shot.

import { conceptNamed, get, index, keyframeUrl, post } from "./api.js";
import { card } from "./card.js";
import { fill, form, h, problem, prose, toast, waiting } from "./dom.js";
import { exportButton } from "./export.js";
import { count } from "./format.js";
import { grid } from "./grid.js";
import { overview, TEXT_SEARCH_HINT } from "./overview.js";
import { address, change, go, state } from "./state.js";
import { nameForm } from "./teach.js";

const WAYS = ["concept", "text", "like", "picture", "cluster"];
const MAX_RESULTS = 100000;
const MAX_UPLOAD = 2 ** 25;

export function searchView(signal) {
  const now = state();
  const searching = WAYS.some((way) => way in now);
  return [searchBar(now), conceptChips(now), searching ? results(now, signal) : overview()];
}

/** Search by a picture that was chosen, dropped or pasted. */
export async function searchByPicture(file) {
  try {
    if (file.size > MAX_UPLOAD) throw new Error("That file is past the limit of 32 MiB. Use a smaller picture.");
    start({ picture: (await post("pictures", file)).picture });
  } catch (error) {
    toast(error.message, true);
  }
}

function start(way) {
  const { collection, all_shots } = state();
  go({ ...way, collection, all_shots });
}

function searchBar(now) {
  const submit = ({ words }) => {
    const typed = words.trim();
    if (!typed) return start({});
    start(
      conceptNamed(typed) || !index.text_search ? { concept: conceptNamed(typed)?.name ?? typed } : { text: typed },
    );
  };
  const placeholder = index.text_search ? "A concept, or any words" : "A concept";
  const chooser = h("input", { type: "file", accept: "image/*", hidden: true });
  chooser.addEventListener("change", () => chooser.files[0] && searchByPicture(chooser.files[0]));
  const value = now.concept ?? now.text;
  return form(
    ".searchbar",
    submit,
    h("input", {
      type: "search",
      name: "words",
      list: "concepts",
      autocomplete: "off",
      placeholder,
      value,
      "aria-label": "Search",
    }),
    h(
      "datalist",
      { id: "concepts" },
      index.concepts.map(({ name }) => h("option", { value: name })),
    ),
    h("button.primary", {}, "Search"),
    h(
      "button",
      { type: "button", title: "Or drop or paste one anywhere", onclick: () => chooser.click() },
      "By picture",
    ),
    chooser,
  );
}

function conceptChips(now) {
  const chip = ({ name, trained, stale }) => {
    const ready = trained || stale;
    const href = address(ready ? { concept: name, collection: now.collection } : { view: "teach", teach: name });
    return h(ready ? "a.chip" : "a.chip.untrained", { href, "aria-current": name === now.concept && "true" }, name);
  };
  return h(
    "div.chips",
    {},
    index.concepts.map(chip),
    h("a.chip.untrained", { href: "/?view=teach" }, "+ Teach a concept"),
  );
}

function results(now, signal) {
  const search = Object.fromEntries([...WAYS, "collection", "all_shots"].map((name) => [name, now[name]]));
  const [tally, body] = [h("span.faint"), h("div", {}, waiting("Searching…"))];
  let top = 200;
  let hasMore = false;
  const shots = grid({
    draw: (shot) => card(shot),
    signal,
    more: () => hasMore && load(Math.min(5 * top, MAX_RESULTS)),
  });
  const exporting = () => ({ source: { search }, name: now.concept ?? now.text ?? "similar" });
  const heading = h(
    "div.heading",
    {},
    title(now),
    tally,
    h("span.spring"),
    tools(now),
    exportButton(exporting, signal),
  );

  async function load(wanted) {
    [top, hasMore] = [wanted, false];
    try {
      const found = (await get("search", { ...search, top })).shots;
      hasMore = found.length === top && top < MAX_RESULTS;
      fill(tally, `${found.length === top ? "first " : ""}${count(found.length, "shot")}`);
      if (!shots.element.isConnected) fill(body, shots.element);
      shots.show(found);
    } catch (error) {
      heading.remove();
      fill(body, now.concept && !conceptNamed(now.concept) ? unknown(now.concept) : problem(error));
    }
  }

  load(top);
  return h("section", {}, heading, body);
}

function title(now) {
  if (now.like) return h("h2", {}, "Like", h("img.thumb", { src: keyframeUrl(now.like), alt: now.like }));
  return h(
    "h2",
    {},
    now.concept ?? (now.text ? `“${now.text}”` : now.picture ? "Like your picture" : "A group of shots"),
  );
}

function tools(now) {
  const option = (name) => h("option", { value: name, selected: name === now.collection }, name);
  const collections = h(
    "select",
    { "aria-label": "Collection", onchange: ({ target }) => change({ collection: target.value }) },
    h("option", { value: "" }, "All collections"),
    index.collections.map(option),
  );
  const onchange = ({ target }) => change({ all_shots: target.checked ? 1 : null });
  const every = h("input", { type: "checkbox", checked: "all_shots" in now, onchange });
  const subject = now.concept ?? now.text;
  const teach = subject
    ? h("a.button", { href: address({ ...now, teach: subject }) }, "Improve")
    : nameForm((name) => change({ teach: name }));
  return [
    index.collections.length > 1 && collections,
    h("label.faint", { title: "Every shot of a long take, not only the best of each occurrence" }, every, " All shots of a take"),
    !now.teach && teach,
  ];
}

function unknown(name) {
  return h(
    "section.welcome",
    {},
    h("h1", {}, `There is no concept “${name}” yet`),
    h("p", {}, "Show vidx a few examples, and it finds the rest."),
    h("a.button.primary", { href: address({ view: "teach", teach: name }) }, "Teach it"),
    !index.text_search && h("p.faint", {}, prose(TEXT_SEARCH_HINT)),
  );
}
