// What other vidx processes are doing to the index, and the files that could not be read.

import { get } from "./api.js";
import { fill, h, prose } from "./dom.js";
import { clock, count, fileName } from "./format.js";

const BUSY_MS = 1500;
const IDLE_MS = 5000;

/** Calls `committed()` whenever the index has changed. */
export async function watchStatus(committed, known) {
  let [latest, wait] = [known, IDLE_MS];
  try {
    if (!document.hidden) {
      const { generation, running } = await get("status");
      fill(document.getElementById("activity"), running.map(activity));
      if (generation !== known) await committed();
      latest = generation;
      if (running.length || generation == null) wait = BUSY_MS;
    }
  } catch {
    fill(document.getElementById("activity"), h("b.no", {}, "No connection"));
  }
  setTimeout(watchStatus, wait, committed, latest);
}

function activity({ step, detail, fraction, left_s }) {
  const left = left_s != null && h("span.faint", {}, `${clock(left_s)} left`);
  return h("span.row", { title: detail }, step, fraction != null && h("progress", { value: fraction }), left);
}

export function problems() {
  const section = h("div");
  const row = ({ path, status, problem }) =>
    h(
      "tr",
      {},
      h("td", { title: path }, fileName(path)),
      h("td.no", {}, status),
      h("td.wraps", {}, prose(problem ?? "")),
    );
  const show = ({ troubles: files, failed, partial, missing }) => {
    const total = failed + partial + missing;
    const summary = h("summary", {}, `${count(total, "file")} failed, read in part, or missing`);
    const rest = total > files.length && h("p.faint", {}, prose("`vidx sql -f problems` lists them all."));
    const table = h("div.table", {}, h("table", {}, files.map(row)));
    if (total) fill(section, h("details.problems", { open: total <= 5 }, summary, table, rest));
  };
  get("status").then(show, () => {}); // the view around it reports a server that fails
  return section;
}
