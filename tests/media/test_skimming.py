"""High definition is decoded in part. What comes out must be what a full decode gives."""

from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest

from tests.media.clips import edit, remux, write_video
from vidx.media.analysis import analyse
from vidx.media.container import Container
from vidx.media.decoder import Decoder
from vidx.media.display import pixel_aspect, to_keyframe
from vidx.media.footage import MasterShot
from vidx.media.lanes import has_closed_groups
from vidx.media.pictures import to_jpeg
from vidx.media.scan import scan
from vidx.media.shots import takes
from vidx.media.skimming import can_skim
from vidx.media.thumbnails import Thumbnails

LENGTHS = [41, 13, 3, 14, 2, 17, 12]
CUTS = np.cumsum([0, *LENGTHS[:-1]]).tolist()
# A fixed pattern of B-frames, so that cuts fall among frames that are skipped.
X264 = "scenecut=0:b-adapt=0:bframes=3:"


def cuts_of(rounds):
    return [n * sum(LENGTHS) + cut for n in range(rounds) for cut in CUTS]


def write_large(path, lengths, codec="libx264", **options):
    frames = (av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format="rgb24") for frame in edit(lengths))
    large = (frame.reformat(1024, 592, "yuv420p", threads=1) for frame in frames)
    return write_video(path, large, codec=codec, options={"preset": "ultrafast", **options})


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "v.mp4"
    return write_large(path, LENGTHS, crf="32", **{"x264-params": X264 + "keyint=24:open-gop=1:deblock=1"})


def assert_same_as_in_full(path, cuts):
    skimmed, full = scan(path), scan(path, skim=False)
    assert skimmed.frames["skipped"].mean() > 0.15
    assert not full.frames["skipped"].any()
    assert skimmed.frames["packet"].tolist() == full.frames["packet"].tolist()
    assert takes(skimmed) == takes(full) == takes(scan(path, threads=2))
    assert [shot.start_frame for shot in takes(skimmed)] == cuts


@pytest.mark.parametrize("extension", ["mp4", "mkv", "ts"])
def test_cuts_among_skipped_frames_are_exact(large, tmp_path, extension):
    assert_same_as_in_full(remux(large, tmp_path / f"v.{extension}"), CUTS)


def test_closed_groups_are_decoded_side_by_side(tmp_path):
    path = write_large(tmp_path / "v.mp4", LENGTHS * 2, crf="32", **{"x264-params": X264 + "keyint=26"})
    with Container(path) as container:
        assert has_closed_groups(container)
    assert_same_as_in_full(path, cuts_of(2))
    assert scan(path, threads=3).frames.tobytes() == scan(path).frames.tobytes()

    damaged = remux(path, tmp_path / "damaged.mp4", alter=lambda n, data: b"\xff" * len(data) if n == 130 else data)
    assert "is damaged" in analyse(damaged, threads=2).problem


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    path = tmp_path_factory.mktemp("closed") / "v.mp4"
    return write_large(path, LENGTHS * 2, crf="32", **{"x264-params": X264 + "keyint=40:b-pyramid=normal:ref=3"})


@pytest.mark.parametrize("extension", ["mp4", "ts"])
def test_an_eager_decoder_gives_the_same_pictures_at_once(closed, tmp_path, extension):
    path = remux(closed, tmp_path / f"v.{extension}")

    def pictures(eager):
        with Container(path) as container:
            frames = Decoder(container, eager=eager).decode_all(enumerate(container.packets()))
            return {number: hash(frame.to_ndarray().tobytes()) for number, frame in frames}

    eager, patient = pictures(True), pictures(False)
    assert eager == patient
    assert list(eager) == sorted(eager) != list(patient)


def test_frames_beside_a_cut_are_decoded_without_going_back(closed):
    cuts = cuts_of(2)[1:]
    with Container(closed) as container:
        skipped = np.array([each.pixels is None for each in Thumbnails(container, threads=1, skim=True)])
    assert skipped.mean() > 0.25
    # Just after a shot of two or three frames, there is no steady rate of change to compare with.
    clear = [cut for before, cut in pairwise([0, *cuts]) if cut - before > 3]
    assert not any(skipped[cut - 1] or skipped[cut] for cut in clear)


@pytest.mark.parametrize("extension", ["mkv", "ts"])
def test_a_recording_that_starts_between_key_frames(closed, tmp_path, extension):
    with av.open(closed) as source, av.open(path := tmp_path / f"v.{extension}", "w") as out:
        stream = out.add_stream_from_template(source.streams.video[0])
        for packet in [packet for packet in source.demux() if packet.size][15:]:
            packet.stream = stream
            out.mux(packet)
    assert_same_as_in_full(path, [0] + [cut - 40 for cut in cuts_of(2)[1:]])


def test_timestamps_in_decoding_order_do_not_shuffle_the_frames(closed, tmp_path):
    with av.open(closed) as source, av.open(path := tmp_path / "v.mp4", "w") as out:
        stream = out.add_stream_from_template(source.streams.video[0])
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.stream, packet.time_base = stream, Fraction(1, 25)
            packet.pts, packet.dts, packet.duration = number, number, 1
            out.mux(packet)
    assert scan(path).frames["packet"].tolist() == scan(closed, skim=False).frames["packet"].tolist()


@pytest.mark.parametrize("extension", ["mp4", "ts"])
@pytest.mark.parametrize("settings", ["keyint=26", "keyint=26:open-gop=1", "keyint=26:intra-refresh=1", "keyint=1"])
def test_small_video_is_decoded_in_full_side_by_side(tmp_path, extension, settings):
    path = write_video(tmp_path / f"v.{extension}", edit(LENGTHS * 2), options={"x264-params": X264 + settings})
    alone, together = scan(path), scan(path, threads=3)
    assert len(together.frames) == 2 * sum(LENGTHS)
    assert not together.frames["skipped"].any()
    assert (together.frames.tobytes(), together.problem) == (alone.frames.tobytes(), None)


@pytest.mark.parametrize("extension", ["mp4", "mkv"])
def test_settings_that_change_and_are_sent_once_reach_every_decoder(tmp_path, extension):
    def encoded(crf, lengths):
        options = {"crf": crf, "profile": "baseline", "x264-params": "keyint=25:scenecut=0"}
        return write_video(tmp_path / f"{crf}.mp4", edit(lengths, seed=int(crf)), options=options)

    first, second = encoded("18", [60, 65]), encoded("34", [90, 80, 70, 85])
    with av.open(first) as a, av.open(second) as b, av.open(path := tmp_path / f"v.{extension}", "w") as out:
        stream, extra = out.add_stream_from_template(a.streams.video[0]), b.streams.video[0].codec_context.extradata
        end = 8 + int.from_bytes(extra[6:8])  # an avcC record with one SPS and one PPS
        headers = b"".join(len(unit).to_bytes(4) + unit for unit in (extra[8:end], extra[end + 3 :]))
        for number, old in enumerate(packet for file in (a, b) for packet in file.demux() if packet.size):
            packet = av.Packet(headers * (number == 125) + bytes(old))
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 25), old.is_keyframe
            packet.pts, packet.dts, packet.duration = number, number, 1
            out.mux(packet)
    assert scan(path, threads=3).frames.tobytes() == scan(path).frames.tobytes()
    assert [shot.start_frame for shot in analyse(path).shots] == [0, 60, 125, 215, 295, 365]
    for threads in (1, 2):
        # One late shot, so that the keyframe's decoder starts well past the change.
        assert_true_keyframes(path, analyse(path, master_shots=[MasterShot("a", 380, 440)], threads=threads).shots)


def test_hevc(tmp_path):
    settings = {"x265-params": "log-level=none:pools=none:scenecut=0:b-adapt=0:keyint=24"}
    assert_same_as_in_full(write_large(tmp_path / "v.mp4", [33, 11, 14], "libx265", **settings), [0, 33, 44])


@pytest.mark.parametrize(("video", "rounds"), [("large", 1), ("closed", 2)])
def test_frames_hidden_by_an_edit_list_are_not_taken_for_skipped_ones(request, tmp_path, video, rounds):
    path = remux(request.getfixturevalue(video), tmp_path / "v.mp4", shift_s=-0.28)
    assert_same_as_in_full(path, [0] + [cut - 7 for cut in cuts_of(rounds)[1:]])


@pytest.mark.parametrize(("video", "rounds"), [("large", 1), ("closed", 2)])
def test_joined_recordings(request, tmp_path, video, rounds):
    (tmp_path / "joined.ts").write_bytes(2 * remux(request.getfixturevalue(video), tmp_path / "v.ts").read_bytes())
    assert_same_as_in_full(tmp_path / "joined.ts", cuts_of(2 * rounds))


def test_going_back_works_across_blocks(large, tmp_path, monkeypatch):
    monkeypatch.setattr("vidx.media.classifying._BLOCK", 17)
    (tmp_path / "joined.ts").write_bytes(3 * remux(large, tmp_path / "v.ts").read_bytes())
    assert_same_as_in_full(tmp_path / "joined.ts", cuts_of(3))


def test_keyframes_show_no_shortcut(large):
    assert_true_keyframes(large, analyse(large, threads=2).shots)


def assert_true_keyframes(path, shots):
    chosen = [round(shot.keyframe_s * 25) for shot in shots]
    with av.open(path) as file:
        frames = enumerate(file.decode(stream := file.streams.video[0]))
        true = [to_jpeg(to_keyframe(frame, pixel_aspect(stream))) for number, frame in frames if number in chosen]
    assert [shot.jpeg for shot in shots] == true


def test_interlaced_video_is_decoded_in_full_at_the_first_attempt(tmp_path):
    path = write_large(tmp_path / "v.ts", [25, 10], **{"x264-params": X264 + "interlaced=1"})
    with Container(path) as container:
        assert not can_skim(container)
    scanned = scan(path, threads=2)
    assert not scanned.frames["skipped"].any()
    assert [shot.start_frame for shot in takes(scanned)] == [0, 25]
