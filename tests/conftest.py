import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# A shell starts background commands with Ctrl-C ignored, and several tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is no part of the repository."""
    if "GARBF_DATA" not in os.environ:
        pytest.skip("GARBF_DATA does not name the folder of public data sets")
    return Path(os.environ["GARBF_DATA"]).resolve()
