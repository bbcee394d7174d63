import pytest

import gerfjax
from tests import support


@pytest.fixture(scope="session")
def study(geis):
    """Twelve people's GEIs, as the keywords of a run."""
    walks = [f"w{at % len(support.WALKS) + 1}" for at in range(len(geis[0]))]
    subjects = [f"{subject:03d}" for subject in geis[1]]
    return {"data": gerfjax.from_arrays(geis[0], subjects, walk=walks), "size": "64x44"}
