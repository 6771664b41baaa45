"""The report's pieces, as elements. Users' text goes in only as text or attributes, which are escaped on writing."""

import re
from collections.abc import Mapping, Sequence

from lxml.builder import E
from lxml.etree import _Element as Element

Points = Sequence[tuple[float, float]]

# Okabe and Ito's colours stay distinct for colour-blind readers. Further runs are dashed.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777")
_DASHES = ("none", "6 3", "2 2")
_LEFT, _TOP, _WIDTH, _HEIGHT = 40, 8, 240, 170
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def tag(name: str, /, *content: Element | str, **attributes: object) -> Element:
    """An element. Among its attributes, `class_` is written as `class`, and `text_anchor` as `text-anchor`."""
    named = {key.rstrip("_").replace("_", "-"): _legal(str(value)) for key, value in attributes.items()}
    return E(name, named, *(_legal(piece) if isinstance(piece, str) else piece for piece in content))


def _legal(text: str) -> str:
    """lxml refuses the characters that XML forbids, which a name in a user's file may have."""
    return _FORBIDDEN.sub("\ufffd", text)


def table(header: Sequence[Element | str], rows: Sequence[Sequence[Element | str]]) -> Element:
    head = tag("thead", tag("tr", *(tag("th", cell) for cell in header)))
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))
    return tag("div", tag("table", head, body), class_="scrolls")


def legend(run: int, name: str) -> Element:
    """A run's name after a sample of its line."""
    return tag("span", tag("svg", _line(run, "0,6 22,6"), width=22, height=12), f" {name}", class_="key")


def bar(run: int, name: str, value: float, full: float) -> Element:
    filled = tag("span", style=f"width:{85 * value / full:.1f}%;background:{_colour(run)}")
    return tag("div", filled, f" {value:.4f}", class_="bar", title=name)


def curves(by_run: Mapping[int, Points], names: Sequence[str], label: str) -> Element:
    """A chart of precision against recall. Inferred recall can pass 1, and is drawn no further."""
    chart = tag("svg", viewBox="0 0 292 214", role="img", aria_label=label, class_="curves")
    for step in (0, 0.25, 0.5, 0.75, 1):
        x, y = _pixel(step, step)
        chart.append(tag("path", d=f"M{x} {_TOP}v{_HEIGHT}M{_LEFT} {y}h{_WIDTH}", class_="grid"))
        chart.append(tag("text", f"{step:g}", x=x, y=_TOP + _HEIGHT + 13, text_anchor="middle"))
        chart.append(tag("text", f"{step:g}", x=_LEFT - 4, y=y + 3, text_anchor="end"))
    chart.append(tag("text", "recall", x=_LEFT + _WIDTH / 2, y=208, text_anchor="middle"))
    chart.append(
        tag("text", "precision", transform=f"translate(9 {_TOP + _HEIGHT / 2})rotate(-90)", text_anchor="middle")
    )
    for run, points in by_run.items():
        # Starting on the axis shows a curve of one point too. Points on one pixel are drawn once.
        pixels = dict.fromkeys(_pixel(*point) for point in [(0, points[0][1]), *points])
        line = _line(run, " ".join(f"{x},{y}" for x, y in pixels))
        line.append(tag("title", names[run]))
        chart.append(line)
    return chart


def _pixel(recall: float, precision: float) -> tuple[int, int]:
    return round(_LEFT + _WIDTH * min(recall, 1)), round(_TOP + _HEIGHT * (1 - min(precision, 1)))


def _colour(run: int) -> str:
    return _COLOURS[run % len(_COLOURS)]


def _line(run: int, points: str) -> Element:
    dashes = _DASHES[run // len(_COLOURS) % len(_DASHES)]
    return tag("polyline", points=points, stroke=_colour(run), stroke_dasharray=dashes)
