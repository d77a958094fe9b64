import pytest
from harness import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server that the tests of one file share."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def database(request):
    """A database name that no other test uses."""
    return "".join(c if c.isalnum() else "_" for c in request.node.name)
