// Browsing: the list of videos, and one video's shots under a timeline of concept scores.

import { get, keyframeUrl } from "./api.js";
import { card } from "./card.js";
import { fill, h, problem, waiting } from "./dom.js";
import { exportButton } from "./export.js";
import { clock, count, fileName } from "./format.js";
import { grid } from "./grid.js";
import { address, state } from "./state.js";
import { problems } from "./status.js";
import { timeline } from "./timeline.js";

export function videosView(signal) {
  return state().video ? oneVideo(state().video, signal) : [problems(), videoList(signal)];
}

function videoList(signal) {
  const [tally, failure] = [h("span.faint"), h("div")];
  const filter = h("input", {
    type: "search",
    placeholder: "Filter by path",
    "aria-label": "Filter",
    value: state().name,
  });
  let [top, hasMore, latest] = [500, false, 0];
  const videos = grid({ draw: videoCard, signal, more: () => hasMore && load(Math.min(5 * top, 100000)) });

  async function load(wanted) {
    [top, hasMore] = [wanted, false];
    const request = ++latest;
    try {
      const found = (await get("videos", { name: filter.value, top })).videos;
      if (request !== latest) return;
      hasMore = found.length === top && top < 100000;
      fill(tally, `${found.length === top ? "first " : ""}${count(found.length, "video")}`);
      videos.show(found);
    } catch (error) {
      fill(failure, problem(error));
    }
  }

  filter.addEventListener("input", () => {
    history.replaceState(null, "", address({ ...state(), name: filter.value }));
    load(500);
  });
  load(top);
  return h(
    "section",
    {},
    h("div.heading", {}, h("h2", {}, "Videos"), tally, h("span.spring"), filter),
    failure,
    videos.element,
  );
}

function videoCard(video) {
  const facts = video.duration_s ? `${clock(video.duration_s)} · ${count(video.shots, "shot")}` : "still";
  return h(
    "a.card",
    { href: address({ view: "videos", video: video.video_id }) },
    h("div.frame", {}, h("img", { src: keyframeUrl(video.shot_id), alt: "" })),
    h("div.name", { title: video.path }, fileName(video.path)),
    h("div.facts", {}, h("span", {}, facts), video.status === "partial" && h("b.no", {}, "partial")),
  );
}

function oneVideo(id, signal) {
  const section = h("section", {}, waiting("Loading…"));
  const show = (video) => {
    const shots = grid({ draw: (shot) => card(shot), signal });
    const facts = [
      video.duration_s && clock(video.duration_s),
      count(video.shots.length, "shot"),
      video.width && `${video.width}×${video.height}`,
      video.frame_rate && `${Number(video.frame_rate.toFixed(3))} fps`,
      video.start_timecode,
    ];
    const source = { shots: video.shots.map((shot) => shot.shot_id) };
    const exporting = () => ({ source, name: fileName(video.path), total: video.shots.length });
    fill(
      section,
      h(
        "div.heading",
        {},
        h("h2", { title: video.path }, fileName(video.path)),
        h("span.faint", {}, facts.filter(Boolean).join(" · ")),
        h("span.spring"),
        exportButton(exporting, signal),
      ),
      video.problem && problem({ message: video.problem }),
      timeline(video),
      shots.element,
    );
    shots.show(video.shots);
  };
  get(`videos/${encodeURIComponent(id)}`).then(show, (error) => fill(section, problem(error)));
  return section;
}
