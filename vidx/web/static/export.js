// Choosing what to export, and downloading it.

import { send } from "./api.js";
import { picked } from "./card.js";
import { fill, form, h, problem, toast, waiting } from "./dom.js";
import { count } from "./format.js";

const dialog = document.getElementById("export");
const KINDS = [
  ["clips", "Clips", "MP4 with sound, cut to the frame"],
  ["sheet", "Contact sheet", "The keyframes in one picture"],
  ["otio", "OpenTimelineIO", "A timeline for an editor"],
  ["edl", "EDL", "CMX 3600, in source timecode"],
  ["csv", "CSV", "For a spreadsheet"],
  ["json", "JSON", "For a script"],
  ["parquet", "Parquet", "For analysis"],
];

/** A button that exports the ticked shots, if there are any, and otherwise what `describe()` returns. */
export function exportButton(describe, signal) {
  const chosen = () =>
    picked.size ? { source: { shots: [...picked] }, name: "selected", total: picked.size } : describe();
  const button = h("button", { onclick: () => openExport(chosen()) }, "Export");
  const relabel = () => fill(button, picked.size ? `Export ${picked.size} selected` : "Export");
  addEventListener("picked", relabel, { signal });
  return button;
}

/** `source` is the part of the request that says what to export. Without a `total`, the user says how many. */
export function openExport({ source, name, total, hasShots = true }) {
  const outcome = h("div");
  const kinds = KINDS.slice(hasShots ? 0 : -3);
  const option = ([value, title, about], number) =>
    h(
      "label",
      {},
      h("input", { type: "radio", name: "kind", value, checked: !number }),
      title,
      h("span.faint", {}, about),
    );
  const submit = async ({ kind, top }) => {
    start.disabled = true;
    fill(outcome, waiting(kind === "clips" ? "Cutting clips…" : "Writing…"));
    try {
      await download({ ...source, kind, name, top: top ? Number(top) : null });
      dialog.close();
    } catch (error) {
      fill(outcome, problem(error));
    }
    start.disabled = false;
  };
  const start = h("button.primary", {}, "Download");
  const amount = h("input", { type: "number", name: "top", min: 1, max: 100000, value: 20, required: true });
  fill(
    dialog,
    form(
      "",
      submit,
      h("h2", {}, total == null ? "Export" : `Export ${count(total, source.sql ? "row" : "shot")}`),
      h("div.kinds", {}, kinds.map(option)),
      outcome,
      h(
        "div.row",
        {},
        total == null && h("label", {}, "The first ", amount),
        h("span.spring"),
        h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
        start,
      ),
    ),
  );
  dialog.showModal();
}

export async function download(request) {
  const response = await send("export", request);
  const disposition = response.headers.get("Content-Disposition");
  const [, name] = /filename\*=UTF-8''([^;]+)/.exec(disposition) ?? /filename="?([^";]+)/.exec(disposition);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: decodeURIComponent(name) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  const failed = Number(response.headers.get("Vidx-Failed-Clips"));
  if (failed) toast(`${count(failed, "clip")} could not be cut. See problems.txt in the download.`, true);
}
