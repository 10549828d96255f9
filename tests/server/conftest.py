import pytest

from support.server import database_url, serving


@pytest.fixture
def backend():
    return "sqlite"


@pytest.fixture
def server(tmp_path, backend):
    with serving(tmp_path, database_url(backend)) as running:
        yield running
