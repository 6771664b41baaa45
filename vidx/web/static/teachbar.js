// The bar that stays in view while a concept is being taught.

import { post, refresh } from "./api.js";
import { fill, h, isShortcut, toast } from "./dom.js";
import { marks, settled, undo } from "./marks.js";
import { address, change, go, state } from "./state.js";

const bar = document.getElementById("teachbar");
let estimate = null;
let training = false;

export function showTeachBar() {
  const { teach, view } = state();
  bar.hidden = !teach;
  if (!teach) return;
  const labels = Object.values(marks.labels);
  const positives = labels.filter(Boolean).length;
  const ap = estimate?.concept === teach ? estimate.ap : null;
  const explained = "Average precision of the ranking, estimated from your labels. It is rough while they are few.";
  fill(
    bar,
    h("span.subject", {}, h("span.faint", {}, "Teaching "), h("b", {}, teach)),
    h("span.tally", {}, h("b.yes", {}, `${positives} yes`), " ", h("b.no", {}, `${labels.length - positives} no`)),
    ap != null && h("span.estimate", { title: explained }, "Estimated AP ", h("b", {}, ap.toFixed(2))),
    h("span.spring"),
    h(
      "div.row",
      {},
      view !== "teach" && h("a.button", { href: address({ view: "teach" }) }, "Suggestions"),
      h("button", { disabled: !marks.history.length, title: "Undo (U)", onclick: undo }, "Undo"),
      h("button.primary", { disabled: training || !positives, onclick: train }, training ? "Training…" : "Train"),
      h("button.plain", { "aria-label": "Stop teaching", title: "Stop teaching", onclick: stop }, "✕"),
    ),
  );
}

export function showEstimate(concept, ap) {
  estimate = { concept, ap };
  showTeachBar();
}

async function train() {
  training = true;
  showTeachBar();
  try {
    await settled();
    const { concept } = await post("train", { concept: marks.concept });
    await refresh();
    toast(`Trained “${concept}”. It now works in searches, SQL and exports, and scores new footage.`);
    go({ concept, teach: null });
  } catch (error) {
    toast(error.message, true);
  }
  training = false;
  showTeachBar();
}

function stop() {
  change({ teach: null });
}

addEventListener("marked", showTeachBar);
addEventListener("keydown", (event) => {
  const chord = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.target.closest("input, textarea");
  if (state().teach && (chord || (event.key.toLowerCase() === "u" && isShortcut(event)))) undo();
});
