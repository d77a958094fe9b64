"""A container for the tests of patches, batches and scripts."""

import pytest
from azure.cosmos import CosmosClient, PartitionKey


@pytest.fixture
def things(server, database):
    """The container `things`, keyed by /pk and with an analytical store, in the Python SDK."""
    with CosmosClient(server.endpoint, server.key) as client:
        made = client.create_database(database)
        yield made.create_container("things", PartitionKey("/pk"), analytical_storage_ttl=-1)
