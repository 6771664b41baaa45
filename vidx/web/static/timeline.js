// Each concept's score along a video. A click plays the shot at that time.

import { fill, h } from "./dom.js";
import { clock } from "./format.js";
import { address, change } from "./state.js";

const LANES = 8;

export function timeline({ shots, timeline: concepts, duration_s: duration }) {
  if (!concepts.length || !duration) return null;
  const lanes = h("div.timeline");
  const lane = ({ concept, scores }) => [
    h("a", { href: address({ concept }), title: concept }, concept),
    bars(shots, scores, duration, concept),
  ];
  const ticks = h(
    "div.ticks.faint",
    {},
    [0, 0.25, 0.5, 0.75, 1].map((share) => h("span", {}, clock(share * duration))),
  );
  const show = (most) => {
    const rest = h("button.plain", { onclick: () => show(Infinity) }, `${concepts.length - most} more`);
    return fill(lanes, concepts.slice(0, most).map(lane), concepts.length > most ? rest : h("span"), ticks);
  };
  return show(LANES);
}

/** One path for all shots, since a film has thousands. */
function bars(shots, scores, duration, concept) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const bar = ({ start_s, end_s }, number) =>
    `M${start_s} 1V${1 - scores[number]}H${end_s - (end_s - start_s) / 50}V1z`;
  path.setAttribute("d", shots.map(bar).join(""));
  svg.setAttribute("viewBox", `0 0 ${duration} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.append(path);
  const at = (event) => {
    const { left, width } = svg.getBoundingClientRect();
    return Math.max(
      0,
      shots.findLastIndex((shot) => shot.start_s <= ((event.clientX - left) / width) * duration),
    );
  };
  const onmousemove = (event) => {
    event.currentTarget.title = `${concept} ${scores[at(event)].toFixed(2)} at ${clock(shots[at(event)].start_s)}`;
  };
  return h("div.lane", { onmousemove, onclick: (event) => change({ shot: shots[at(event)].shot_id }) }, svg);
}
