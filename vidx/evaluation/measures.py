"""The measures by name: which macro gives each, and how its topics add up."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from vidx.errors import UsageError, suggest

PLAIN, INFERRED = "run_measures", "inferred_measures"
MAX_DEPTH = 999_999_999


class Measure(NamedTuple):
    name: str
    macro: str
    value: str  # an expression over the macro's columns
    is_count: bool = False  # A count's `all` is the total, not the mean.
    recall_tenths: int | None = None  # A point of the eleven-point curve has this recall level.

    @property
    def uses_depth(self) -> bool:
        """Whether the depth can change the value even of a run that is not cut."""
        return self.name in ("AP", "xinfAP", "infNDCG")


_MEASURES = {
    measure.name.lower(): measure
    for measure in [
        *(Measure(name, PLAIN, f'"{name}"') for name in ("AP", "map", "infAP", "Rprec", "recip_rank", "EER")),
        *(Measure(name, PLAIN, name, is_count=True) for name in ("num_ret", "num_rel", "num_rel_ret")),
        Measure("num_q", PLAIN, "1", is_count=True),
        *(Measure(name, INFERRED, name) for name in ("xinfAP", "infNDCG")),
        *(Measure(name, INFERRED, name, is_count=True) for name in ("inum_rel", "inum_rel_ret")),
        *(Measure(f"iprec@rec{tenths / 10:.2f}", INFERRED, "precision", recall_tenths=tenths) for tenths in range(11)),
    ]
}
_CURVE = [measure.name for measure in _MEASURES.values() if measure.recall_tenths is not None]
_ALIASES = {"r-prec": "rprec", "r-precision": "rprec", "rr": "recip_rank", "mrr": "recip_rank"}
_PRECISION = re.compile(r"(i?)p[_@.]?([1-9][0-9]{0,8})")


def choose_measures(names: Sequence[str], headline: str, depth: int) -> list[Measure]:
    """The named measures, or the headline one. `all` stands for what NIST's scorer prints for such judgments."""
    chosen: list[Measure] = []
    for name in [part.strip() for given in names for part in given.split(",")] or [headline]:
        group = {"all": _nist_measures(headline, depth), "iprec": _CURVE}.get(name.lower(), [name])
        chosen += map(_measure, group)
    if headline != "xinfAP" and (inferred := [measure.name for measure in chosen if measure.macro == INFERRED]):
        raise UsageError(f"{inferred[0]} needs stratified judgments, with five columns. For these, use {headline}.")
    if headline == "xinfAP":  # sample_eval.pl counts a topic's lines before the cut.
        chosen = [Measure("num_ret", INFERRED, "listed", is_count=True) if m.name == "num_ret" else m for m in chosen]
    return list(dict.fromkeys(chosen))


def single_measure(name: str) -> str:
    """The proper name of a measure that is averaged over topics, whatever judgments it needs."""
    if name.lower() in ("all", "iprec") or "," in name or (measure := _measure(name.strip())).is_count:
        raise UsageError(f"Cells are compared by one measure, such as AP or EER. {name!r} is several, or a count.")
    return measure.name


def diagnostics(measure: Measure) -> tuple[Measure, Measure]:
    """A run's length before the cut, and a value that is 0 if it has no pooled shot. Both use `measure`'s macro."""
    pooled = "list_count(grades)" if measure.macro == PLAIN else "inum_rel_ret"
    return Measure("listed", measure.macro, "listed"), Measure("pooled", measure.macro, pooled)


def check_depth(depth: int | None) -> None:
    if depth is not None and not 1 <= depth <= MAX_DEPTH:
        raise UsageError(f"The depth must be from 1 to {MAX_DEPTH:,}, not {depth}.")


def _measure(name: str) -> Measure:
    key = _ALIASES.get(name.lower(), name.lower())
    if precision := _PRECISION.fullmatch(key):
        cutoff = int(precision[2])
        if precision[1]:
            return Measure(f"iP{cutoff}", INFERRED, f"inferred_precision_at(found, {cutoff})")
        return Measure(f"P_{cutoff}", PLAIN, f"precision_at(grades, {cutoff})")
    if key not in _MEASURES:
        known = [measure.name for measure in _MEASURES.values() if measure.recall_tenths is None]
        raise UsageError(f"There is no measure {name!r}. {suggest(name, [*known, 'P_10', 'iP10', 'iprec', 'all'])}")
    return _MEASURES[key]


def _nist_measures(headline: str, depth: int) -> list[str]:
    cutoffs = sorted({cutoff for cutoff in (5, 10, 15, 20, 30, 100, 200, 500, 1000) if cutoff < depth} | {depth})
    if headline == "xinfAP":
        return ["xinfAP", "infNDCG", *_CURVE, *(f"iP{k}" for k in cutoffs), "inum_rel_ret", "inum_rel", "num_ret"]
    averages = ["AP", "infAP"] if headline == "AP" else ["map", "infAP"]
    counts = ["num_q", "num_ret", "num_rel", "num_rel_ret"]
    return [*counts, *averages, "Rprec", "recip_rank", *(f"P_{k}" for k in cutoffs)]
