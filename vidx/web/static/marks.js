// The labels of the concept being taught. A shot shows as labelled only once the server has stored the label.

import { get, post } from "./api.js";
import { h, toast } from "./dom.js";

export const marks = { concept: null, labels: {}, history: [], unsaved: new Set() };

let queue = Promise.resolve();

export function load(concept) {
  return inTurn(async () => {
    if (concept === marks.concept) return;
    Object.assign(marks, { concept, labels: {}, history: [] });
    if (!concept) return;
    marks.labels = (await get("labels", { concept })).labels;
    marks.history = JSON.parse(sessionStorage.getItem(historyKey()) ?? "[]");
  });
}

/** `labels` maps shot ids to 1 or 0. One undo takes all of them back. */
export function mark(labels) {
  const ids = Object.keys(labels);
  for (const id of ids) marks.unsaved.add(id);
  paint();
  return inTurn(async () => {
    try {
      if (ids.every((id) => marks.labels[id] === labels[id])) return;
      const { receipt } = await post("labels", { concept: marks.concept, labels });
      Object.assign(marks.labels, labels);
      marks.history.push({ receipt, ids });
      changed({ ids, undone: false });
    } finally {
      for (const id of ids) marks.unsaved.delete(id);
    }
  });
}

export function undo() {
  return inTurn(async () => {
    const last = marks.history.at(-1);
    if (!last) return;
    marks.labels = (await post("undo", { concept: marks.concept, receipt: last.receipt })).labels;
    marks.history.pop();
    changed({ ids: last.ids, undone: true });
  });
}

/** Resolves when every label given so far is stored. */
export function settled() {
  return queue;
}

/** The Yes and No buttons of a shot. */
export function answers(id) {
  const button = (label, text) =>
    h(
      "button",
      { value: label, tabindex: -1, title: `${text} (${text[0]})`, onclick: () => mark({ [id]: label }) },
      text,
    );
  return paintOne(h("div.answers", { "data-shot": id }, button(1, "Yes"), button(0, "No")));
}

function inTurn(work) {
  queue = queue
    .then(work)
    .catch((error) => toast(error.message, true))
    .then(paint);
  return queue;
}

function changed(detail) {
  sessionStorage.setItem(historyKey(), JSON.stringify(marks.history));
  dispatchEvent(new CustomEvent("marked", { detail }));
}

function historyKey() {
  return `undo:${document.body.dataset.run}:${marks.concept.toLowerCase()}`;
}

function paint() {
  document.querySelectorAll(".answers").forEach(paintOne);
}

function paintOne(element) {
  const id = element.dataset.shot;
  element.dataset.label = marks.labels[id] ?? "";
  element.classList.toggle("unsaved", marks.unsaved.has(id));
  for (const button of element.children) button.ariaPressed = String(button.value === element.dataset.label);
  return element;
}

addEventListener("beforeunload", (event) => marks.unsaved.size && event.preventDefault());
