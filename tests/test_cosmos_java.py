"""Runs java/CosmosScenario.java, which uses the official Java SDK unmodified."""

import subprocess

import pytest
from harness import TESTS

TOOLS = TESTS.parent / ".deps/java/bin"
JARS = TESTS.parent / ".deps/java-jars/*"


@pytest.mark.slow
def test_the_java_sdk(server, tmp_path):
    def run(tool, *arguments):
        subprocess.run([TOOLS / tool, *arguments], check=True, timeout=300, env=server.environment)

    trust = tmp_path / "trust.p12"
    certificate = server.data / "certificate.pem"
    run(
        "keytool",
        "-importcert",
        "-noprompt",
        "-file",
        certificate,
        "-keystore",
        trust,
        "-storepass",
        "public",
    )
    run(
        "javac",
        "-Xlint:all,-path,-classfile",
        "-Werror",
        "-proc:none",
        "-cp",
        JARS,
        "-d",
        tmp_path,
        TESTS / "java/CosmosScenario.java",
    )
    run(
        "java",
        f"-Djavax.net.ssl.trustStore={trust}",
        "-Djavax.net.ssl.trustStorePassword=public",
        "-cp",
        f"{tmp_path}:{JARS}",
        "CosmosScenario",
        server.endpoint.replace("http", "https"),
        server.key,
    )
    assert server.sql("java", "SELECT COUNT(*), SUM(total) FROM orders") == [[40, 780]]
