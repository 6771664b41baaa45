// One shot in a grid: its keyframe, file, time and score, and what can be done with it.

import { keyframeUrl } from "./api.js";
import { h, isShortcut } from "./dom.js";
import { fileName, span } from "./format.js";
import { answers, mark } from "./marks.js";
import { change, go, state } from "./state.js";

/** The shots that are ticked for export, in the order of ticking. */
export const picked = new Set();

/** A shot that is `asked` about has its Yes and No in place of a caption, clear of the picture. */
export function card(shot, { detail, pickable = true, asked = false } = {}) {
  const id = shot.shot_id;
  const { teach, collection } = state();
  const play = () => change({ shot: id });
  const similar = () => go({ like: id, collection });
  const pick = () => {
    tick.checked = !picked.delete(id) && Boolean(picked.add(id));
    dispatchEvent(new Event("picked"));
  };
  const answer = (label) => {
    mark({ [id]: label });
    element.dispatchEvent(new Event("advance", { bubbles: true }));
  };
  const keys = { Enter: play, " ": play, m: similar };
  if (pickable) keys.x = pick;
  if (teach) Object.assign(keys, { y: () => answer(1), n: () => answer(0) });
  const onkeydown = (event) => {
    const action = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const pressesButton = action === play && event.target !== element;
    if (!action || pressesButton || event.repeat || !isShortcut(event)) return;
    event.preventDefault();
    action();
  };

  const tick = h("input.pick", { type: "checkbox", checked: picked.has(id), tabindex: -1, onchange: pick });
  tick.title = "Select for export (X)";
  const element = h(
    "article.card",
    { tabindex: 0, "data-shot": id, "aria-label": `${fileName(shot.path)} ${span(shot)}`, onkeydown },
    h(
      "div.frame",
      { title: asked && `${fileName(shot.path)} ${span(shot)}` },
      h("img", { src: keyframeUrl(id), alt: "", decoding: "async", draggable: "false", onclick: play }),
      pickable && tick,
      h("button.similar", { tabindex: -1, title: "More like this (M)", onclick: similar }, "Similar"),
      teach && !asked && answers(id),
    ),
    asked ? answers(id) : caption(shot, detail),
  );
  return element;
}

function caption(shot, detail) {
  const facts = h("span", { title: detail }, [span(shot), detail].filter(Boolean).join(" · ") || "still");
  const score = typeof shot.score === "number" && h("b", { title: "Score" }, shot.score.toFixed(2));
  return [h("div.name", { title: shot.path }, fileName(shot.path)), h("div.facts", {}, facts, score)];
}
