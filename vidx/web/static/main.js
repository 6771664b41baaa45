// Shows the view that the address asks for.

import { index, refresh } from "./api.js";
import { picked } from "./card.js";
import { fill, h, isShortcut, problem } from "./dom.js";
import { count } from "./format.js";
import { showTeachBar } from "./teachbar.js";
import { load } from "./marks.js";
import { emptyIndex } from "./overview.js";
import { showPlayer } from "./player.js";
import { searchByPicture, searchView } from "./search.js";
import { sqlView } from "./sql.js";
import { address, onChange, state } from "./state.js";
import { problems, watchStatus } from "./status.js";
import { teachView } from "./teach.js";
import { videosView } from "./videos.js";

const VIEWS = new Map([
  ["search", ["Search", searchView]],
  ["teach", ["Teach", teachView]],
  ["videos", ["Videos", videosView]],
  ["sql", ["SQL", sqlView]],
]);
const main = document.querySelector("main");
let shown = { controller: new AbortController() };

async function render() {
  // Opening or closing the player leaves the view behind it as it is. A filter that was typed is already applied.
  const { shot, name: _, ...rest } = state();
  const key = JSON.stringify(rest);
  const moved = shot !== shown.shot;
  shown.shot = shot;
  if (moved) showPlayer();
  if (key === shown.key && moved) return;
  shown.controller.abort();
  const { signal } = (shown = { key, shot, controller: new AbortController() }).controller;
  await load(rest.teach ?? null);
  if (signal.aborted) return;
  const view = VIEWS.has(rest.view) ? rest.view : "search";
  const tab = ([name, [title]]) =>
    h(
      "a",
      { href: address({ view: name === "search" ? null : name }), "aria-current": name === view && "page" },
      title,
    );
  fill(document.querySelector("nav"), [...VIEWS].map(tab));
  document.title = `${rest.concept ?? rest.text ?? VIEWS.get(view)[0]} · vidx`;
  picked.clear();
  showTeachBar();
  fill(main, index.shots ? VIEWS.get(view)[1](signal) : [emptyIndex(), problems()]);
  scrollTo(0, 0);
}

async function committed() {
  // Early in a first ingest there are no shots, and then for a while no features to group them by.
  const unready = !index.shots || main.querySelector(".clusters .problem");
  await refresh();
  document.body.dataset.run = index.run;
  fill(document.getElementById("size"), `${count(index.shots, "shot")} in ${count(index.videos, "file")}`);
  if (unready) await render();
  return index.generation;
}

function takePicture(event, files) {
  if (!files?.length) return;
  event.preventDefault();
  searchByPicture(files[0]);
}

addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => takePicture(event, event.dataTransfer.files));
addEventListener("paste", (event) => takePicture(event, event.clipboardData.files));
addEventListener("keydown", (event) => {
  const box = main.querySelector("input[type=search]");
  if (event.key !== "/" || !box || !isShortcut(event)) return;
  event.preventDefault();
  box.select();
});

onChange(render);
watchStatus(committed, await committed().catch((error) => void fill(main, problem(error))));
