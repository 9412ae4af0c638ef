import pytest

from garbf_cluster.runtime import connect
from garbf_cluster.spec import ClusterSpec


@pytest.fixture(scope="session")
def shared_ray():
    """One embedded Ray for the whole session. While it runs, `connect` in this process uses it."""
    with connect(ClusterSpec(workers=8)):
        yield
