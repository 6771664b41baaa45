// What to show before any search: how to begin, and the collection in visual clusters.

import { get, index, keyframeUrl } from "./api.js";
import { fill, h, problem, prose, waiting } from "./dom.js";
import { count } from "./format.js";
import { address, state } from "./state.js";

export const TEXT_SEARCH_HINT = "To search by words, run `vidx ingest --profile neural`.";

export function emptyIndex() {
  return h(
    "section.welcome",
    {},
    h("h1", {}, "This index is empty"),
    h("p", {}, "Add a folder of videos or pictures. They appear here while they are being read."),
    h("pre", {}, `vidx ingest FOLDER${index.name === "vidx-index" ? "" : " --index INDEX"}`),
    h(
      "p.faint",
      {},
      prose("No footage at hand? `vidx demo` renders some, and `vidx serve --index vidx-demo/index` shows it."),
    ),
  );
}

export function overview() {
  const tiles = h("div.clusters", {}, waiting("Grouping the shots by how they look. A large index takes a while."));
  const tile = ({ cluster, shots, examples, share }) =>
    h(
      "a.cluster",
      { href: address({ cluster }) },
      h(
        "div.mosaic",
        {},
        examples.map((id) => h("img", { src: keyframeUrl(id), alt: "", loading: "lazy" })),
      ),
      h("span", {}, count(shots, share < 1 ? "sampled shot" : "shot")),
    );
  get("clusters").then(
    ({ clusters }) => fill(tiles, clusters.map(tile)),
    (error) => fill(tiles, problem(error)),
  );
  const lead = state().teach
    ? "Open a group, and mark a few shots Yes."
    : "Shots that look alike, grouped. Open a group to find examples of what you want, then teach it.";
  return h(
    "section",
    {},
    h("div.heading", {}, h("h2", {}, "What is in this index"), h("span.faint", {}, lead)),
    tiles,
    !index.text_search && h("p.faint.hint", {}, prose(TEXT_SEARCH_HINT)),
  );
}
