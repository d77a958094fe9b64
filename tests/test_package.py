"""The archive, unpacked elsewhere and run with an empty environment."""

import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import harness
import pytest
from harness import BINARY, TESTS, Server

pytestmark = pytest.mark.slow
BUILD = Path(BINARY).parent.parent
DEPS = (TESTS.parent / ".deps").resolve()


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    command = [sys.executable, TESTS.parent / "package/assemble.py", BUILD, folder, "--level=0"]
    archive = Path(subprocess.check_output(command, text=True).strip())
    with tarfile.open(archive) as files:
        files.extractall(folder / "some where", filter="data")
    archive.unlink()
    [root] = (folder / "some where").iterdir()
    return root


def test_it_runs_the_main_job_with_its_own_libraries(root, tmp_path, monkeypatch):
    monkeypatch.setattr(harness, "BINARY", root / "bin/parallax")
    server = Server(tmp_path)
    server.environment = {"HOME": str(tmp_path), "AWS_EC2_METADATA_DISABLED": "true"}
    with server:
        readings = b"id,model,degrees\n1,boiler,60\n2,boiler,70\n"
        assert server.run("import", "plant/readings", stdin=readings).returncode == 0
        summer = "CAST('2024-07-01 12:00' AS datetimeoffset) AT TIME ZONE 'Romance Standard Time'"
        for language, query in [
            ("sql", f"SELECT SUM(degrees) + DATEPART(hour, {summer}) AS n FROM readings"),
            ("kql", "readings | summarize n = sum(degrees) + 14"),
        ]:
            done = server.run(language, "-d", "plant", "--format", "csv", query)
            assert (done.stdout, done.stderr) == ("n\n144\n", "")
        assert server.flush("plant", "readings")["version"] >= 0
        assert "<script" in server.request("GET", "/studio/").text
        mapped = Path(f"/proc/{server.process.pid}/maps").read_text()
    assert f"{root}/lib/libduckdb.so" in mapped and str(DEPS) not in mapped


def test_no_library_names_the_builds_folders(root):
    libraries = list((root / "lib").iterdir())
    assert libraries and not [path for path in libraries if bytes(DEPS) in path.read_bytes()]
    assert b"\0/etc/ssl/certs/ca-certificates.crt\0" in (root / "lib/libcurl.so.4").read_bytes()


def test_it_has_the_jar_and_the_licences(root):
    assert any(
        name.endswith(".class")
        for name in zipfile.ZipFile(root / "spark/parallax-spark.jar").namelist()
    )
    for name in ("duckdb", "gcc-libs", "libarrow", "openssl", "quickjs", "rocksdb", "snowball"):
        assert any((root / "licenses" / name).iterdir())
