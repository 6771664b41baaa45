"""Routes that show the index: its summary, searches, videos, shots and their media."""

from typing import Any

from flask import Blueprint, Response, abort, request, send_file, url_for

from vidx.errors import UsageError, VidxError
from vidx.rows import json_value
from vidx.text import path_text, valid_text
from vidx.web import inputs
from vidx.web.site import site

routes = Blueprint("browsing", __name__)

_FOR_THIS_RUN = "private, max-age=86400"


@routes.get("/index")
def summary() -> dict[str, Any]:
    here = site()
    about = {"name": path_text(here.index.folder.name), "run": here.run}
    if not here.exists():
        return about | {
            "generation": None,
            "shots": 0,
            "videos": 0,
            "collections": [],
            "concepts": [],
            "text_search": False,
        }
    found: dict[str, Any] = {"generation": here.index.generation()}
    found |= here.library.summary()
    for concept in found["concepts"]:
        concept["stale"] = here.trainer.is_stale(concept["name"])
    return about | found | {"text_search": here.teacher.reads_text()}


@routes.get("/status")
def status() -> dict[str, Any]:
    here = site()
    if not here.exists():
        return {"generation": None, "running": [], "troubles": [], "failed": 0, "partial": 0, "missing": 0}
    return {"generation": here.index.generation(), **here.index.status(), "index": path_text(here.index.folder)}


@routes.get("/search")
def search() -> dict[str, Any]:
    return {"shots": json_value(site().search(inputs.read(inputs.Search)).to_pylist())}


@routes.post("/pictures")
def upload() -> dict[str, Any]:
    if not (content := request.get_data()):
        raise UsageError("The picture is empty. Send its bytes as the body of the request.")
    return {"picture": site().keep_picture(content)}


@routes.get("/clusters")
def clusters() -> dict[str, Any]:
    return {"clusters": site().teacher.clusters().to_pylist()}


@routes.get("/videos")
def videos() -> dict[str, Any]:
    wanted = inputs.read(inputs.Videos)
    return {"videos": site().library.videos(wanted.name, wanted.top)}


@routes.get("/videos/<int(max=2147483647):video_id>")
def video(video_id: int) -> Any:
    return json_value(site().library.video(video_id))


@routes.get("/shots/<shot_id>")
def shot(shot_id: str) -> dict[str, Any]:
    return site().library.shot(shot_id)


@routes.get("/shots/<shot_id>/keyframe")
def keyframe(shot_id: str) -> Response:
    caching = {"Cache-Control": _FOR_THIS_RUN} if request.args.get("run") == site().run else {}
    return Response(site().library.keyframe(shot_id), mimetype="image/jpeg", headers=caching)


@routes.get("/shots/<shot_id>/playback")
def playback(shot_id: str) -> dict[str, Any]:
    """What to show, and from when to when. `?preview` is for a browser that failed to play the source."""
    here = site()
    here.library.keyframe(shot_id)
    try:
        found = here.index.playback(shot_id)
        shot, source = found.shot, url_for(".source", shot_id=shot_id, _external=False)
        if shot.is_still:
            return {"kind": "picture", "url": source} if found.media_type else {"kind": "keyframe", "problem": None}
        if found.media_type and "preview" not in request.args:
            times = {"start_s": found.first_picture_s + shot.start_s, "end_s": found.first_picture_s + shot.end_s}
            return {"kind": "source", "url": source} | times
        here.previews.file(shot_id)
    except VidxError as error:
        return {"kind": "keyframe", "problem": valid_text(str(error))}
    return {
        "kind": "preview",
        "url": url_for(".preview", shot_id=shot_id),
        "start_s": 0,
        "end_s": shot.end_s - shot.start_s,
    }


@routes.get("/shots/<shot_id>/source")
def source(shot_id: str) -> Response:
    found = site().index.playback(shot_id)
    if found.media_type is None:
        abort(404, "Browsers cannot show this file. Ask for the shot's preview.")
    # The file's own name would go into a header, and the tag that is made from it fails if it is not UTF-8.
    return send_file(found.file, found.media_type, download_name=shot_id, etag=f"{site().run}-{found.shot.video_id}")


@routes.get("/shots/<shot_id>/preview")
def preview(shot_id: str) -> Response:
    return send_file(site().previews.file(shot_id), "video/mp4")
