"""Small judgments and runs, and a way to read a result."""

from pathlib import Path

# Topic 1001 has hits at ranks 1 and 3 of R = 2, and topic 1002 one at rank 2 of R = 1.
QRELS = "1001 0 shot1_1 1\n1001 0 shot1_2 0\n1001 0 shot1_3 1\n1002 0 shot1_1 0\n1002 0 shot1_2 1\n"
RUN = (
    "1001 0 shot1_1 1 0.9 demo\n1001 0 shot1_2 2 0.8 demo\n1001 0 shot1_3 3 0.7 demo\n"
    "1002 0 shot1_1 1 0.6 demo\n1002 0 shot1_2 2 0.5 demo\n"
)
AP = {"1001": (1 + 2 / 3) / 2, "1002": 1 / 2, "all": (5 / 6 + 1 / 2) / 2}


def write(folder, name, text):
    path = Path(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def xml_run(rankings, *, search=False, about='sysId="demo"'):
    if search:
        root, run, topic, number = (
            "videoAdhocSearchResults",
            "videoAdhocSearchRunResult",
            "videoAdhocSearchTopic",
            "tNum",
        )
    else:
        root, run = "videoFeatureExtractionResults", "videoFeatureExtractionRunResult"
        topic, number = "videoFeatureExtractionFeature", "fNum"
    lines = [f"<{root}>", f"<{run} {about}>"]
    for name, shots in rankings.items():
        items = [f'<item seqNum="{place}" shotId="{shot}"/>' for place, shot in enumerate(shots, 1)]
        lines += [f'<{topic}Result {number}="{name}">', *items, f"</{topic}Result>"]
    return "\n".join([*lines, f"</{run}>", f"</{root}>\n"])


def by_topic(table, measure=None):
    return {row["topic"]: row["value"] for row in table.to_pylist() if measure in (None, row["measure"])}
