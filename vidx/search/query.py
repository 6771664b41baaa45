"""A search as one value, which the command line, Python, the page and export all build."""

from dataclasses import dataclass
from typing import Any, Self

from vidx.errors import UsageError, suggest
from vidx.filters import Filter
from vidx.search.clause import Clause
from vidx.search.concept import Concept
from vidx.search.example import Like
from vidx.search.text import Text

# By the name of the option and of the keyword argument.
CLAUSES: dict[str, type[Clause]] = {"concept": Concept, "text": Text, "like": Like}


@dataclass(frozen=True)
class Query:
    clauses: tuple[Clause, ...]  # all of them must hold
    within: Filter
    top: int
    all_shots: bool  # every shot of a long take, not only the best of each occurrence

    @classmethod
    def of(
        cls, *clauses: Clause, top: int = 20, collection: str | None = None, all_shots: bool = False, **given: Any
    ) -> Self:
        """`given` has a value, a list of values or None for each kind of clause."""
        for name, value in given.items():
            if name not in CLAUSES:
                raise UsageError(f"There is no search by {name!r}. {suggest(name, CLAUSES)}")
            values = value if isinstance(value, list | tuple) else [] if value is None else [value]
            clauses += tuple(CLAUSES[name].of(values))
        if not clauses:
            options = (f"--{name} {kind.metavar}" for name, kind in CLAUSES.items() if kind.help)
            raise UsageError(f"Give one of: a concept, {', '.join(options)}.")
        if top < 1:
            raise UsageError(f"Ask for at least one shot, not {top}.")
        return cls(clauses, Filter(collection), top, all_shots)
