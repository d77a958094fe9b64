"""Runs java/CosmosScenario.java, which uses the official Java SDK unmodified."""

import subprocess

import pytest
from java_harness import java_command


@pytest.mark.slow
def test_the_java_sdk(server, tmp_path):
    command = java_command("CosmosScenario", server, tmp_path)
    subprocess.run(command, check=True, timeout=300, env=server.environment)
    assert server.sql("java", "SELECT COUNT(*), SUM(total) FROM orders") == [[40, 780]]
