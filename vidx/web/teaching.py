"""Routes that label shots and train concepts."""

from dataclasses import asdict
from typing import Any

from flask import Blueprint

from vidx.web import inputs
from vidx.web.site import site

routes = Blueprint("teaching", __name__)


@routes.get("/labels")
def labels() -> dict[str, Any]:
    return {"labels": site().teacher.labels(inputs.read(inputs.Concept).concept)}


@routes.post("/labels")
def mark() -> dict[str, Any]:
    given, here = inputs.read(inputs.Labels), site()
    receipt = here.teacher.mark(given.concept, given.labels)
    here.trainer.note_change(given.concept)
    return {"receipt": receipt}


@routes.post("/undo")
def undo() -> dict[str, Any]:
    given, here = inputs.read(inputs.Undo), site()
    here.teacher.undo(given.concept, given.receipt)
    here.trainer.note_change(given.concept)
    return {"labels": here.teacher.labels(given.concept)}


@routes.post("/round")
def feedback() -> dict[str, Any]:
    wanted, here = inputs.read(inputs.Round), site()
    found = asdict(here.teacher.round(wanted.concept, suggest=wanted.suggest, top=wanted.top, skip=wanted.skip))
    cards = here.library.cards([*found["suggestions"], *found["ranking"]])
    for name in ("suggestions", "ranking"):
        found[name] = [cards[key] | {"score": score} for key, score in found[name].items() if key in cards]
    return found


@routes.post("/train")
def train() -> dict[str, Any]:
    concept, here = inputs.read(inputs.Concept).concept, site()
    here.trainer.train(concept)
    found = here.library.records("SELECT concept, cv_ap FROM concepts WHERE lower(concept) = lower(?)", concept)
    return found[0] if found else {"concept": concept, "cv_ap": None}
