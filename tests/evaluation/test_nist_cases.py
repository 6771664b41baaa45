"""Every value that NIST's scorers print for the shared cases."""

import re

import pytest

import vidx

CASES = """
edge-ap-min-r-2000 edge-cutoff-xinfap edge-ties-infap edge-ties-xinfap edge-topics-infap edge-topics-xinfap
edge-unjudged-infap edge-unjudged-xinfap real-tv21-ap-capped real-tv21-infap real-tv21-xinfap
seeded-graded-biocaddie seeded-tv21-ties-max2000
""".split()  # noqa: SIM905


class Case:
    def __init__(self, folder):
        about = (folder / "cmd.txt").read_text()
        self.files = [next(folder.glob(f"{name}.txt*")) for name in ("qrels", "run")]
        self.tolerance = float(re.search(r"tolerance: (\S+)", about)[1])
        self.depth = 2000 if re.search(r"(to|run.txt) 2000", about) else 1000
        self.sample_eval, self.fork = "sample_eval.pl" in about, "trec_eval_video" in about
        rows = [line.split() for line in (folder / "expected.tsv").read_text().splitlines()]
        self.expected = {(measure, topic): float(value) for measure, topic, value in rows}

    def our_name(self, theirs):
        if self.sample_eval and theirs == "infAP":
            return "xinfAP"
        if self.fork:
            return {"map": "AP", "R-prec": "Rprec"}.get(theirs, re.sub(r"^P(?=\d)", "P_", theirs))
        return theirs


@pytest.fixture
def cases(shared):
    return shared / "data/trecvid/cases"


def test_every_case_is_listed(cases):
    assert sorted(folder.name for folder in cases.iterdir()) == CASES


@pytest.mark.parametrize("name", CASES)
def test_values_are_nists(cases, name):
    case = Case(cases / name)
    expected = {(case.our_name(measure), topic): value for (measure, topic), value in case.expected.items()}
    measures = sorted({measure for measure, _ in expected})
    table = vidx.eval(*case.files, depth=case.depth, measures=measures, per_topic=True, skip_missing=case.sample_eval)
    ours = {(row["measure"], row["topic"]): row["value"] for row in table.to_pylist()}
    assert {topic for _, topic in ours} == {topic for _, topic in expected}
    assert {key: ours[key] for key in expected} == pytest.approx(expected, abs=case.tolerance, rel=0)


@pytest.mark.parametrize("name", ["edge-topics-xinfap", "edge-topics-infap", "edge-ap-min-r-2000"])
def test_trec_format_has_nists_names_in_nists_order(cases, cli, name):
    case = Case(cases / name)
    skip = ["--skip-missing"] if case.sample_eval else []
    printed = cli("eval", *case.files, "--depth", case.depth, "-q", "--format", "trec", *skip).stdout
    ours = {(measure, topic): float(value) for measure, topic, value in map(str.split, printed.splitlines())}
    assert [key for key in ours if key in case.expected and key[0] != "infAP"] == [
        key for key in case.expected if key[0] != "infAP"
    ]
    assert {key: ours[key] for key in case.expected} == pytest.approx(case.expected, abs=6e-5)
