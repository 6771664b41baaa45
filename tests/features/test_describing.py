import numpy as np
from PIL import Image

from tests.media.clips import scene
from vidx.features.colour import Colour
from vidx.features.describing import describe, reusing_samples, sample
from vidx.media.pictures import to_jpeg
from vidx.workers import Threads

JPEGS = [to_jpeg(Image.fromarray(scene(seed))) for seed in range(9)]


def test_a_sampled_keyframe_is_extracted_once():
    extracted = []

    class Counting(Colour):
        def extract(self, picture):
            extracted.append(self.kind)
            return super().extract(picture)

    class Thinning(Counting):
        def sample(self, extracted):
            return extracted[:3]

    whole, thinned, other = Counting(kind="whole"), Thinning(kind="thinned"), Counting(kind="other")
    describers = {each.kind: (each, None) for each in (whole, thinned, other)}
    with Threads(2) as pool:
        with reusing_samples():
            list(sample(JPEGS[1:6], [thinned, whole], pool))
            extracted.clear()
            reused = describe(JPEGS, describers, pool)
        assert [extracted.count(kind) for kind in describers] == [4, 9, 9]
        extracted.clear()
        np.testing.assert_equal(reused, describe(JPEGS, describers, pool))
        assert len(extracted) == 27
