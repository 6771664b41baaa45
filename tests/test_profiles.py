import pytest

import vidx
from tests.stills import complete_labels, draw_stills, write_profile
from vidx.profiles import load_profile
from vidx.store.snapshot import Snapshot

SMALL = 'extends = "civr07"\n[channels.words]\nwords = 50\nsample_size = 2000\n'


def test_the_papers_profiles():
    civr07, lip06 = load_profile("civr07"), load_profile("LIP06")
    assert (list(civr07.channels), civr07.fusion) == (["words", "colour", "texture"], "average")
    assert (list(lip06.channels), lip06.fusion) == (["words", "layout", "colour", "texture"], "average")
    words = lip06.channels["words"].extractor
    assert (words.descriptor, words.words, words.weighting) == ("pca-sift", 5000, "tf-idf")


def test_a_file_extends_a_profile_and_leaves_channels_out(tmp_path):
    profile = load_profile(write_profile(tmp_path, f"{SMALL}[channels]\ntexture = false"))
    assert list(profile.channels) == ["words", "colour"]
    assert (profile.channels["words"].extractor.words, profile.channels["words"].extractor.weighting) == (50, "soft")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[channels.words]\ndetector = "surf"', "channels.words.detector: should be 'dog', 'log', 'harris-laplace'"),
        ("[channels.words]\nweigthing = 'tf'", "channels.words.weigthing: no such setting. Did you mean 'weighting'?"),
        ("[channels.words]\nwords = 3", "neighbours can be at most the number of words"),
        ("[channels.words]\nwords = 90000", "sample_size must be at least"),
        (
            "[channels.colour]\nkernel = 'chi2'",
            "should be 'linear', 'gaussian', 'laplacian' or 'sublinear', not 'chi2'",
        ),
        ("[channels.colour]\nc = nan", "channels.colour.c: should be a finite number"),
        ("[channels.color]", "Did you mean 'colour'?"),
        ("extends = 'civr7'", "Did you mean 'civr07'?"),
        ("fusion = 'max'\n[channels.colour]", "'average' or 'learned'"),
        ("", "there are no channels. Add one"),
        ("[channels.words]\ndetector = []", "channels.words.detector: is empty."),
        ("extends = 'civr07'\n[channels]\ntextur = false", "to leave out. Did you mean 'texture'?"),
        ("[channels.words]\nvocabulary = 'none.npz'", "none.npz: cannot be read"),
        ("[channels.words\n", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_work(cli, tmp_path, text, message):
    status = 1 if "none.npz" in message or "TOML" in message else 2
    assert message in cli("ingest", tmp_path, "--profile", write_profile(tmp_path, text), status=status).stderr
    assert not (tmp_path / "vidx-index").exists()


def state(index):
    catalog = Snapshot(index.folder).catalog
    scores = index.sql("SELECT list(score ORDER BY concept, shot_id) FROM fused_scores").fetchall()[0]
    channels = catalog.channels
    return {name: channels[name].version for name in channels} | {
        "model": channels["words"].model,
        "scores": scores,
    }


def test_changing_a_setting_redoes_only_what_depends_on_it(tmp_path):
    index, shown = vidx.open(tmp_path / "index"), draw_stills(tmp_path / "stills", 12)
    index.ingest(tmp_path / "stills", profile=write_profile(tmp_path, SMALL), jobs=1)
    index.label(complete_labels(tmp_path / "labels.csv", shown))
    index.train()
    for path in shown:
        path.unlink()
    text = SMALL
    for change, expected in [
        (lambda old: old, set()),
        (lambda old: old + "kernel = 'laplacian'\n", {"scores"}),
        (lambda old: "fusion = 'learned'\n" + old, {"scores"}),
        (lambda old: old + "weighting = 'tf'\n", {"scores", "words"}),
        (lambda old: old + "descriptor = 'rootsift'\n", {"scores", "words", "model"}),
        (lambda old: old + "[channels.texture]\nwavelet = 'db4'\n", {"scores", "texture"}),
    ]:
        before, text = state(index), change(text)
        index.ingest(profile=write_profile(tmp_path, text), jobs=1)
        assert {key for key, value in state(index).items() if value != before[key]} == expected, text


def test_an_exported_vocabulary_gives_another_index_the_same_words(tmp_path):
    first, second = vidx.open(tmp_path / "first"), vidx.open(tmp_path / "second")
    paths = list(draw_stills(tmp_path / "stills", 4))
    first.ingest(*paths, profile=write_profile(tmp_path, SMALL), jobs=1)
    first.export_vocabulary(tmp_path / "words.npz")
    second.ingest(paths[0], profile=write_profile(tmp_path, SMALL + "vocabulary = 'words.npz'"), jobs=1)
    (tmp_path / "words.npz").rename(tmp_path / "moved.npz")
    second.ingest(*paths, jobs=1)
    query = "SELECT shot_id, word, round(weight, 5) FROM postings ORDER BY ALL"
    assert second.sql(query).fetchall() == first.sql(query).fetchall() != []
    with pytest.raises(vidx.VidxError, match=r"no vocabulary for log\.sift; it holds dog\.sift"):
        load_profile(write_profile(tmp_path, SMALL + "vocabulary = 'moved.npz'\ndetector = 'log'"))
    with pytest.raises(vidx.VidxError, match="has 50 words, and the channel 60"):
        load_profile(write_profile(tmp_path, SMALL.replace("= 50", "= 60") + "vocabulary = 'moved.npz'"))
    first.ingest(profile=write_profile(tmp_path, SMALL + "budget = 100"), jobs=1)
    first.export_vocabulary(tmp_path / "words.npz")
    before = second.sql(query).fetchall()
    second.ingest(profile=write_profile(tmp_path, SMALL + "vocabulary = 'words.npz'"), jobs=1)
    assert second.sql(query).fetchall() != before
