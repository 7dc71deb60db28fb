import pytest

from tests.support.api import ADMIN_KEY, READ_KEY, TOKEN_KEY, WRITE_KEY, Shelf
from tests.support.system import System


@pytest.fixture(scope="package")
def keyed(new_settings):
    """An API with every kind of key, and a processor."""
    settings = new_settings(
        api_key=ADMIN_KEY,
        read_keys=READ_KEY,
        write_keys=WRITE_KEY,
        token_keys=TOKEN_KEY,
        scenarios={"plain": {}, "short": {"filter": {"duration_s": {"max": 60}}}},
        experiments={"length": {"plain": 1, "short": 1}},
    )
    with System(settings, roles=("api", "processor")) as system:
        yield system


@pytest.fixture
def shelf(keyed):
    return Shelf(keyed)
