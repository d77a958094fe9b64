"""One server and one Spark cluster for the whole folder, started as a notebook would start it."""

import importlib
import sys

import object_stores
import pytest
from harness import Server

from .cluster import CONNECTOR, EXAMPLES, PACKAGES, Container, environment


def pytest_itemcollected(item):
    item.add_marker("slow")


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="package")
def objects(tmp_path_factory):
    with object_stores.seaweedfs(tmp_path_factory.mktemp("objects")) as store:
        yield store


@pytest.fixture(scope="package")
def notebook(server, tmp_path_factory):
    """The module parallax_spark, which has found the server by itself."""
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.sql.session.timeZone": "UTC",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (server.environment | environment(folder, settings)).items():
            patch.setenv(name, value)
        patch.setattr(sys, "path", [*sys.path, *map(str, [PACKAGES, CONNECTOR, EXAMPLES])])
        patch.chdir(folder)
        module = importlib.import_module("parallax_spark")
        yield module
        module.spark.stop()
        module.sc._gateway.proc.stdin.close()  # The JVM ends with its input.


@pytest.fixture
def spark(notebook):
    return notebook.spark


@pytest.fixture
def c(spark, server, database):
    return Container(spark, server, database, "c")
