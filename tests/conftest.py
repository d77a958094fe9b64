# This loads the environment's C++ library, before some wheel can load the system's older one.
import sqlite3  # noqa: F401

import pytest
from azure.cosmos import CosmosClient, PartitionKey
from harness import Server
from job_harness import Endpoint


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server that the tests of one file share."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def database(request):
    """A database name that no other test uses."""
    return "".join(c if c.isalnum() else "_" for c in request.node.name)


@pytest.fixture
def things(server, database):
    """The container `things`, keyed by /pk and with an analytical store, in the Python SDK."""
    with CosmosClient(server.endpoint, server.key) as client:
        made = client.create_database(database)
        yield made.create_container("things", PartitionKey("/pk"), analytical_storage_ttl=-1)


@pytest.fixture
def endpoint():
    """A loopback HTTP handler for triggers to post to."""
    with Endpoint() as running:
        yield running
