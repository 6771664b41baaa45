// The SQL console. A result with a shot_id column shows as pictures.

import { get, index, post } from "./api.js";
import { card } from "./card.js";
import { fill, form, h, waiting } from "./dom.js";
import { exportButton } from "./export.js";
import { count } from "./format.js";
import { grid } from "./grid.js";
import { change, go, state } from "./state.js";

const FIRST_QUERY = "SELECT shot_id, transition\nFROM shots\nORDER BY end_s - start_s DESC\nLIMIT 50";
const ON_THE_CARD = ["shot_id", "path", "start_s", "end_s", "score", "rank"];
const TABLE_ROWS = 500;
const VARIABLE = "set.";

let last = null; // switching between pictures and table runs nothing again

export function sqlView(signal) {
  const now = state();
  const editor = h("textarea", { name: "query", spellcheck: "false", "aria-label": "Query" }, now.query ?? FIRST_QUERY);
  const variables = h("span.row");
  const examples = h("select", { "aria-label": "Examples" }, h("option", { value: "" }, "Examples…"));
  const run = (fields) => {
    last = null;
    go({ view: "sql", ...fields });
  };
  const askVariables = () => {
    const typed = Object.fromEntries([...variables.querySelectorAll("input")].map(({ name, value }) => [name, value]));
    const field = (name) => {
      const value = typed[VARIABLE + name] ?? now[VARIABLE + name] ?? likelyValue(name);
      return h("label.faint", {}, `${name} `, h("input", { name: VARIABLE + name, value, size: 10 }));
    };
    const names = new Set([...editor.value.matchAll(/getvariable\('(\w+)'\)/g)].map(([, name]) => name));
    fill(variables, [...names].map(field));
    editor.rows = Math.min(18, Math.max(5, editor.value.split("\n").length));
  };
  const button = h("button.primary", { title: "Ctrl+Enter" }, "Run");
  const console = form(".console", run, editor, h("div.row", {}, examples, variables, h("span.spring"), button));
  editor.addEventListener("input", askVariables);
  editor.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && button.click(),
  );
  get("queries").then(({ queries }) => {
    examples.append(...Object.keys(queries).map((name) => h("option", { value: name }, name.replaceAll("_", " "))));
    examples.addEventListener("change", () => {
      editor.value = queries[examples.value] ?? editor.value;
      askVariables();
      button.click();
    });
  });
  askVariables();
  return [console, now.query && answer(now, signal)];
}

/** The examples name concepts that this index may not have. */
function likelyValue(name) {
  const trained = index.concepts.filter((concept) => concept.trained).map((concept) => concept.name);
  return { concept: trained[0], a: trained[0], b: trained[1] ?? trained[0] }[name];
}

function answer(now, signal) {
  const given = Object.entries(now).filter(([name]) => name.startsWith(VARIABLE));
  const sql = {
    query: now.query,
    variables: Object.fromEntries(given.map(([name, value]) => [name.slice(VARIABLE.length), value])),
  };
  const section = h("section", {}, waiting("Running…"));
  if (last?.asked !== JSON.stringify(sql)) last = { asked: JSON.stringify(sql), result: post("sql", sql) };
  const show = (result) => {
    const pictures = result.shots ? asCards(result) : [];
    const asTable = now.as === "table" || !pictures.length;
    const total = result.truncated ? null : result.rows.length;
    const exporting = () => ({ source: { sql }, name: "query", total, hasShots: pictures.length > 0 });
    const other = h(
      "button",
      { onclick: () => change({ as: asTable ? null : "table" }) },
      asTable ? "Show pictures" : "Show table",
    );
    const shots = grid({ draw: (shot) => card(shot, { detail: shot.detail }), signal });
    const tally = h("h2", {}, `${result.truncated ? "First " : ""}${count(result.rows.length, "row")}`);
    const heading = h(
      "div.heading",
      {},
      tally,
      h("span.spring"),
      pictures.length > 0 && other,
      exportButton(exporting, signal),
    );
    fill(section, heading, asTable ? table(result) : shots.element);
    shots.show(pictures);
  };
  last.result.then(show, (error) => fill(section, h("pre.problem", { role: "alert" }, error.message)));
  return section;
}

function asCards({ columns, rows, shots }) {
  const names = columns.map((name) => name.toLowerCase());
  const asCard = (row) => {
    const others = columns.flatMap((name, at) => (ON_THE_CARD.includes(names[at]) ? [] : `${name} ${text(row[at])}`));
    return { ...shots[row[names.indexOf("shot_id")]], score: row[names.indexOf("score")], detail: others.join(" · ") };
  };
  return rows.map(asCard).filter((shot) => shot.shot_id);
}

function table({ columns, rows }) {
  const numeric = columns.map((_, at) => (rows.some((row) => typeof row[at] === "number") ? ".number" : ""));
  const line = (tag) => (row) =>
    h(
      "tr",
      {},
      row.map((value, at) => h(tag + numeric[at], {}, text(value))),
    );
  const body = h("tbody");
  const extend = () => {
    body.append(...rows.slice(body.rows.length, body.rows.length + TABLE_ROWS).map(line("td")));
    more.hidden = body.rows.length === rows.length;
  };
  const more = h("button", { onclick: extend }, "More rows");
  extend();
  return [h("div.table", {}, h("table", {}, h("thead", {}, line("th")(columns)), body)), more];
}

function text(value) {
  if (typeof value === "number" && !Number.isInteger(value)) {
    return String(Number(Math.abs(value) < 1 ? value.toPrecision(4) : value.toFixed(4)));
  }
  return value === null ? "" : typeof value === "object" ? JSON.stringify(value) : String(value);
}
