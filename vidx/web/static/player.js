// Playing one shot, with its neighbours as a filmstrip.

import { get, keyframeUrl } from "./api.js";
import { fill, h, isShortcut, problem, prose } from "./dom.js";
import { openExport } from "./export.js";
import { clock, fileName, span } from "./format.js";
import { answers, mark } from "./marks.js";
import { address, change, state } from "./state.js";

const dialog = document.getElementById("player");
let shot = null;

export async function showPlayer() {
  const id = state().shot;
  for (const video of dialog.querySelectorAll("video")) unload(video);
  shot = null;
  if (!id) return dialog.close();
  const stage = h("div.stage", {}, h("img", { src: keyframeUrl(id), alt: "Keyframe" }));
  const [details, strip] = [h("div.details"), h("div.filmstrip")];
  fill(dialog, h("button.close", { "aria-label": "Close", onclick: () => dialog.close() }, "✕"), stage, details, strip);
  if (!dialog.open) dialog.showModal();
  dialog.tabIndex = -1;
  dialog.focus();
  try {
    const found = await get(`shots/${encodeURIComponent(id)}`);
    if (!stage.isConnected) return;
    shot = found;
    describe(details, strip);
    await play(stage, id);
  } catch (error) {
    fill(details, problem(error));
  }
}

function describe(details, strip) {
  const { shot_id: id, video_id: video, path, scores, neighbours } = shot;
  const likely = scores.filter(({ score }) => score >= 0.1);
  const chip = ({ concept, score }) =>
    h("a.chip", { href: address({ concept }) }, concept, h("span.faint", {}, score.toFixed(2)));
  fill(
    details,
    h(
      "div.title",
      {},
      h("b", { title: path }, fileName(path)),
      h("span.faint", {}, `${span(shot) || "still"} · ${id}`),
    ),
    likely.map(chip),
    h("span.spring"),
    state().teach && answers(id),
    h("a.button", { href: address({ like: id }) }, "More like this"),
    h("a.button", { href: address({ view: "videos", video }) }, "Whole video"),
    h("button", { onclick: () => openExport({ source: { shots: [id] }, name: id, total: 1 }) }, "Export"),
  );
  const frame = (each) =>
    h(
      "button",
      { "aria-current": each.shot_id === id && "true", onclick: () => moveTo(each) },
      h("img", { src: keyframeUrl(each.shot_id), alt: "", loading: "lazy" }),
      clock(each.start_s),
    );
  fill(strip, neighbours.length > 1 && neighbours.map(frame));
  strip.querySelector("[aria-current]")?.scrollIntoView({ inline: "center", block: "nearest" });
}

async function play(stage, id, preview) {
  const note = h("p.note.late", {}, "Making a preview…");
  stage.append(note);
  const how = await get(`shots/${id}/playback`, { preview }).finally(() => note.remove());
  if (!stage.isConnected) return;
  const keyframe = h("img", { src: keyframeUrl(id), alt: "Keyframe" });
  const explain = (why) => fill(stage, keyframe, why && h("p.note", {}, "Showing the keyframe. ", prose(why)));
  if (how.kind === "keyframe") return explain(how.problem);
  if (how.kind === "picture") return fill(stage, h("img", { src: how.url, alt: "", onerror: () => explain() }));
  const failed = () => {
    unload(video);
    if (how.kind === "preview") return explain("This browser cannot play H.264.");
    fill(stage, keyframe);
    play(stage, id, 1).catch((error) => explain(error.message));
  };
  // A millisecond in, so that rounding never shows the last picture of the shot before.
  const src = `${how.url}#t=${(how.start_s + 0.001).toFixed(4)}`;
  const video = h("video", { src, poster: keyframe.src, controls: true, playsinline: true, onerror: failed });
  // A browser that lacks the picture's codec may play the sound alone.
  video.addEventListener("loadedmetadata", () => video.videoWidth || failed());
  fill(stage, video);
  if (how.kind === "source") stopAt(video, how.end_s);
  video.play().catch(() => {}); // the browser may want a click first
}

/** Pause on the shot's last picture. Playing again goes on into the rest of the video. */
function stopAt(video, endS) {
  const watch = (_, { mediaTime }) => {
    if (mediaTime < endS - 0.09) return video.requestVideoFrameCallback(watch);
    if (mediaTime > endS + 0.5) return; // the viewer has skipped ahead
    video.pause();
    video.currentTime = endS - 0.004;
  };
  video.requestVideoFrameCallback(watch);
}

/** Browsers keep downloading for a video that has merely left the page. */
function unload(video) {
  video.removeAttribute("src");
  video.load();
}

function moveTo(other) {
  if (other) change({ shot: other.shot_id }, { replace: true });
}

dialog.addEventListener("close", () => state().shot && !dialog.open && change({ shot: null }, { replace: true }));
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
dialog.addEventListener("keydown", (event) => {
  if (!shot || !isShortcut(event) || event.target.closest("video")) return;
  const { neighbours, shot_id: id } = shot;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const label = { y: 1, n: 0 }[event.key.toLowerCase()];
  const video = dialog.querySelector("video");
  if (step) moveTo(neighbours[neighbours.findIndex((each) => each.shot_id === id) + step]);
  else if (label != null && state().teach) mark({ [id]: label });
  else if (event.key === " " && video && event.target === dialog) video.paused ? video.play() : video.pause();
  else return;
  event.preventDefault();
});
