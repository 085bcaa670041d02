import logging
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_collection_modifyitems(items):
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
