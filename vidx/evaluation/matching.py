"""Which judged topic each of a run's topics is, and what each run is called."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import pyarrow as pa

from vidx.errors import FileError, VidxError
from vidx.formats.columns import TEXT, distinct
from vidx.formats.runs import Run
from vidx.formats.topics import Topic, topic_key
from vidx.text import path_text


class JudgedTopics:
    """Topics match as text, so `01` is not `1`. A topic list adds each topic's name and both forms of its number."""

    def __init__(self, judged: Iterable[str], listed: Sequence[Topic]) -> None:
        self.names = sorted(judged, key=lambda name: (0, len(name), name) if name.isdigit() else (1, 0, name))
        self._exact = set(self.names)
        self._by_key = {topic_key(name): name for name in self.names}
        self.titles: dict[str, str] = {}
        for topic in listed:
            aliases = [topic.long_number, topic.short_number, topic_key(topic.name)]
            if found := next((self._by_key[alias] for alias in aliases if alias in self._by_key), None):
                self.titles[found] = topic.name
                self._by_key = dict.fromkeys(aliases, found) | self._by_key

    def find(self, topic: str, *, short_number: bool = False) -> str | None:
        if short_number and (long_number := Topic(int(topic), "").long_number) in self._exact:
            return long_number
        return topic if topic in self._exact else self._by_key.get(topic_key(topic))

    def align(self, run: Run) -> Run:
        """The run with its topics spelt as the judgments spell them."""
        own = distinct(run.rows["topic"])
        found = {topic: self.find(topic, short_number=run.task_depth is not None) for topic in own}
        if not any(found.values()):
            raise run_error(run, self.nothing_in_common(own))
        names = {topic: found[topic] or topic for topic in own}
        if len(set(names.values())) < len(names):
            judged, _ = Counter(names.values()).most_common(1)[0]
            spellings = " and ".join(topic for topic in own if names[topic] == judged)
            raise run_error(run, f"has topics {spellings}, which are both topic {judged}. Spell it one way.")
        if all(topic == name for topic, name in names.items()):
            return run
        chunks = [
            pa.DictionaryArray.from_arrays(chunk.indices, pa.array(map(names.get, chunk.dictionary.to_pylist()), TEXT))
            for chunk in run.rows["topic"].chunks
        ]
        return run._replace(rows=run.rows.set_column(0, "topic", pa.chunked_array(chunks)))

    def nothing_in_common(self, topics: Sequence[str]) -> str:
        step = "Check that they belong together, or give --topics, a list of numbers and names that links them."
        return f"has no topic in common with the judgments: {some(topics)} against {some(self.names)}. {step}"


def run_error(run: Run, problem: str) -> VidxError:
    return FileError(run.source, problem, run.line) if run.source else VidxError(f"The index {problem}")


def refuse_detected(runs: Sequence[Run]) -> None:
    """For judgments of master shots."""
    for run in runs:
        if run.detected:
            step = "Judge it with labels of those shots, or ingest with --master-shots and export it again."
            raise run_error(run, f"ranks detected shots, whose ids only look like NIST's. {step}")


def name_apart(runs: Sequence[Run]) -> list[Run]:
    """Runs that share a name go by their file's path instead, and by a number if they share that too."""
    names = Counter(run.name for run in runs)
    by_path = [path_text(run.source) if names[run.name] > 1 and run.source else run.name for run in runs]
    return [
        run._replace(name=f"{name} ({by_path[: at + 1].count(name)})" if by_path.count(name) > 1 else name)
        for at, (run, name) in enumerate(zip(runs, by_path, strict=True))
    ]


def some(names: Collection[str], limit: int = 3) -> str:
    return ", ".join(list(names)[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")
