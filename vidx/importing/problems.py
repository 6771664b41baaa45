"""What is wrong with the rows of an import. All are looked at, so that one run shows how much there is to mend."""

from collections.abc import Callable, Iterable

from vidx.errors import VidxError

_NAMED = 10


class Problems:
    def __init__(self) -> None:
        self.count, self._named = 0, list[str]()
        self.first = ""  # the file and the row

    def add(self, source: str, rows: Iterable[int], problem: Callable[[int], str]) -> None:
        """`rows` count from 0, and messages count them from 1. `problem` is asked only of a row that gets named."""
        for row in rows:
            self.count += 1
            if len(self._named) < _NAMED:
                self.first = self.first or f"{source}, row {row + 1}"
                self._named.append(f"{source}, row {row + 1}: {problem(row).strip()}")

    def refuse(self) -> None:
        if self.count:
            more = [f"There are {self.count - _NAMED:,} more such problems."] if self.count > _NAMED else []
            raise VidxError("\n".join([*self._named, *more, "Nothing was imported. Rows count from 1."]))
