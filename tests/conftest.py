import logging
import subprocess
import sys
from pathlib import Path

import pytest

from zoo import hardware

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_collection_modifyitems(items):
    if not hardware.cpu_has_bfloat16():
        for item in items:
            if "bfloat16" in item.name:
                item.add_marker(pytest.mark.skip(reason="this CPU has no bfloat16"))
    if not (SHARED / "data").is_dir():
        for item in items:
            if item.get_closest_marker("real"):
                item.add_marker(pytest.mark.skip(reason="the real test data is not in ../shared"))


@pytest.fixture(scope="session")
def shared():
    return SHARED


@pytest.fixture(autouse=True)
def zoo_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("ZOO_HOME", str(home))
    return home


@pytest.fixture
def news(caplog):
    """What the zoo tells the user on standard error."""
    logger = logging.getLogger("zoo")
    logger.addHandler(caplog.handler)
    yield caplog
    logger.removeHandler(caplog.handler)


@pytest.fixture(scope="session")
def colour_videos(tmp_path_factory):
    from tests.toys import write_colours

    return write_colours(tmp_path_factory.mktemp("data") / "colours")


@pytest.fixture(scope="session")
def colour_records(colour_videos):
    import zoo

    return zoo.convert(colour_videos, colour_videos.with_name("records"))


@pytest.fixture(scope="session")
def i3d_weights(pytestconfig, tmp_path_factory, shared):
    """A folder for `$ZOO_WEIGHTS` that holds I3D's `rgb_scratch`. Mark its tests `real`."""
    cache = getattr(pytestconfig, "cache", None)
    folder = cache.mkdir("weights") if cache else tmp_path_factory.mktemp("weights")
    tool = shared / "tools" / "i3d_checkpoint.py"
    subprocess.run([sys.executable, tool, folder / "rgb_scratch"], check=True)
    return folder
