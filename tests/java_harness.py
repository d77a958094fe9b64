"""Runs the programs in java/, which use the official Java SDK unmodified."""

import subprocess

from harness import TESTS

TOOLS = TESTS.parent / ".deps/java/bin"
JARS = TESTS.parent / ".deps/java-jars/*"


def java_command(program, server, folder):
    """Compiles a program in `folder`, and gives the command that runs it against `server`."""

    def run(tool, *arguments):
        subprocess.run([TOOLS / tool, *arguments], check=True, timeout=300)

    trust = folder / "trust.p12"
    keystore = ["-keystore", trust, "-storepass", "public"]
    run("keytool", "-importcert", "-noprompt", "-file", server.data / "certificate.pem", *keystore)
    checks = ["-Xlint:all,-path,-classfile", "-Werror", "-proc:none"]
    run("javac", *checks, "-cp", JARS, "-d", folder, TESTS / f"java/{program}.java")
    return [
        TOOLS / "java",
        "-XX:TieredStopAtLevel=1",  # These programs end before the full compiler would pay.
        f"-Djavax.net.ssl.trustStore={trust}",
        "-Djavax.net.ssl.trustStorePassword=public",
        *["-cp", f"{folder}:{JARS}", program],
        server.endpoint.replace("http", "https"),
        server.key,
    ]
