// Teaching: a batch of shots to judge, beside the ranking that the answers give.

import { index, post } from "./api.js";
import { card } from "./card.js";
import { fill, form, h, isShortcut, problem, toast, waiting } from "./dom.js";
import { download } from "./export.js";
import { grid } from "./grid.js";
import { showEstimate } from "./teachbar.js";
import { mark, marks, settled } from "./marks.js";
import { address, go, state } from "./state.js";

const BATCH = 12;

export function teachView(signal) {
  return state().teach ? rounds(state().teach, signal) : conceptList();
}

export function nameForm(named) {
  const attributes = { name: "name", placeholder: "Name a concept", "aria-label": "Concept", required: true };
  const input = h("input", { ...attributes, maxlength: 200, autocomplete: "off" });
  return form(".row", ({ name }) => name.trim() && named(name.trim()), input, h("button", {}, "Teach"));
}

function conceptList() {
  const row = ({ name, positives, negatives, trained, stale, cv_ap }) =>
    h(
      "tr",
      {},
      h("td", {}, h("a", { href: address({ view: "teach", teach: name }) }, name)),
      [positives, negatives, cv_ap?.toFixed(2) ?? ""].map((value) => h("td.number", {}, String(value))),
      h("td.faint", {}, !trained ? "not trained" : stale ? "has new labels" : "trained"),
    );
  const save = () => download({ kind: "labels", name: "labels" }).catch((error) => toast(error.message, true));
  const ap = h("th.number", { title: "Cross-validated average precision" }, "AP");
  const titles = [h("th", {}, "Concept"), h("th.number", {}, "Yes"), h("th.number", {}, "No"), ap];
  return h(
    "section.welcome",
    {},
    h("h1", {}, "Teach a concept"),
    h("p", {}, "Name what you are looking for, and mark a few shots Yes or No. The ranking improves with each answer."),
    nameForm((teach) => go({ view: "teach", teach })),
    index.concepts.length > 0 && [
      h("div.table", {}, h("table", {}, h("tr", {}, titles, h("th")), index.concepts.map(row))),
      h("button", { onclick: save }, "Export labels"),
    ],
  );
}

function rounds(concept, signal) {
  const asked = grid({
    draw: (shot) => card(shot, { pickable: false, asked: true }),
    signal,
    cellWidth: 160,
    shape: 0.75,
  });
  const ranking = grid({ draw: (shot) => card(shot, { pickable: false }), signal, cellWidth: 150 });
  const notice = h("div", {}, waiting("Reading the shots' features. A large index takes a while, the first time."));
  const noRanking = h("p.faint", { hidden: true }, "The ranking appears with the first Yes.");
  const skipped = new Set();
  const earlier = [];
  let batch = [];
  let busy = false;
  let again = false;

  const open = () => batch.map((shot) => shot.shot_id).filter((id) => !(id in marks.labels) && !marks.unsaved.has(id));
  const restAreNo = () => open().length && mark(Object.fromEntries(open().map((id) => [id, 0])));
  const skip = async () => {
    await settled();
    for (const id of open()) skipped.add(id);
    update();
  };

  function offer(shots, first = 0) {
    batch = shots;
    asked.show(shots);
    if (!document.querySelector("dialog[open]")) asked.focus(first, { preventScroll: true });
  }

  // One round at a time. Answers given meanwhile are all taken in by the next.
  async function update() {
    again = busy;
    if (busy || signal.aborted) return;
    busy = true;
    const finished = batch.every(({ shot_id: id }) => id in marks.labels || skipped.has(id));
    try {
      const round = await post("round", { concept, suggest: finished ? BATCH : 0, top: 300, skip: [...skipped] });
      if (signal.aborted) return;
      fill(notice, advice(round, finished));
      noRanking.hidden = round.ranking.length > 0;
      ranking.show(round.ranking);
      showEstimate(concept, round.estimated_ap);
      if (finished && !open().some((id) => !skipped.has(id))) {
        earlier.push(batch);
        offer(round.suggestions);
      }
    } catch (error) {
      fill(notice, problem(error));
    }
    busy = false;
    if (again) update();
  }

  // Undoing an answer from an earlier batch brings that batch back.
  function marked({ detail: { ids, undone } }) {
    const place = (shots) => shots.findIndex((shot) => ids.includes(shot.shot_id));
    const home = undone && [batch, ...earlier.toReversed()].find((shots) => place(shots) >= 0);
    if (home) offer(home, place(home));
    update();
  }

  const shortcuts = (event) => {
    if (isShortcut(event) && !event.repeat && !state().shot) ({ r: restAreNo, s: skip })[event.key.toLowerCase()]?.();
  };
  addEventListener("marked", marked, { signal });
  addEventListener("keydown", shortcuts, { signal });
  update();
  const key = (name, meaning) => h("span", {}, h("kbd", {}, name), ` ${meaning}`);
  return h(
    "div.teaching",
    {},
    h(
      "section.asked",
      {},
      h(
        "div.heading",
        {},
        h("h2", {}, `Which show “${concept}”?`),
        h("span.spring"),
        h(
          "span.row",
          {},
          h("button", { onclick: skip }, "Skip"),
          h("button", { onclick: restAreNo }, "The rest are No"),
        ),
      ),
      notice,
      asked.element,
      h(
        "p.keys.faint",
        {},
        key("Y", "yes"),
        key("N", "no"),
        key("R", "the rest are No"),
        key("S", "skip"),
        key("U", "undo"),
        key("Space", "play"),
      ),
    ),
    h("section.ranking", {}, h("div.heading", {}, h("h2", {}, "Best so far")), noRanking, ranking.element),
  );
}

function advice(round, finished) {
  const browse = h("a", { href: address({}) }, "browse the groups, or search by a picture");
  return [
    round.collection != null && h("p.faint", {}, `This concept learns from the collection “${round.collection}” only.`),
    finished && !round.suggestions.length && h("p.faint", {}, "Every shot has been judged or skipped. Now train."),
    !round.positives && h("p.faint", {}, "Start with one example. If none of these is one, ", browse, "."),
  ];
}
