import pytest

from benchmarks.keypoints.pictures import dead_leaves


@pytest.fixture(scope="session")
def leaves():
    """A generated picture with structure at every scale, and not one that the eigenspace was learned from."""
    return dead_leaves(seed=1000, side=193)
