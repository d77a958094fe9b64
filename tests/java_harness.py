"""Runs the programs in java/, which use Microsoft's Java libraries unmodified."""

import subprocess

from harness import TESTS

TOOLS = TESTS.parent / ".deps/java/bin"
JARS = TESTS.parent / ".deps/java-jars/*"


def run_tool(tool, *arguments):
    subprocess.run([TOOLS / tool, *arguments], check=True, timeout=300)


def trusting_command(program, server, folder):
    """Compiles a program in `folder`, and gives the command that runs it, trusting `server`."""
    trust = folder / "trust.p12"
    keystore = ["-keystore", trust, "-storepass", "public"]
    certificate = server.data / "certificate.pem"
    run_tool("keytool", "-importcert", "-noprompt", "-file", certificate, *keystore)
    checks = ["-Xlint:all,-path,-classfile", "-Werror", "-proc:none"]
    run_tool("javac", *checks, "-cp", JARS, "-d", folder, TESTS / f"java/{program}.java")
    return [
        TOOLS / "java",
        "-XX:TieredStopAtLevel=1",  # These programs end before the full compiler would pay.
        f"-Djavax.net.ssl.trustStore={trust}",
        "-Djavax.net.ssl.trustStorePassword=public",
        *["-cp", f"{folder}:{JARS}", program],
    ]


def java_command(program, server, folder):
    """The same, for a program that takes the Cosmos endpoint and the key."""
    endpoint = server.endpoint.replace("http", "https")
    return [*trusting_command(program, server, folder), endpoint, server.key]
