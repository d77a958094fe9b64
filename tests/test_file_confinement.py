"""No statement reaches a file or an address outside the lake and the allowed locations."""

import os
import socket
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest
from file_harness import Files, bulk, delta_start
from harness import Server
from tds_client import LOGIN, Client, error_of, login_message

SECRET = "classified"
PASSWORD = "a long password"
REFUSALS = ("outside the lake", "start with a dot", "backslash", "symbolic link", "special file")
REFUSALS += ("no file matches", "must name the table", "relative", "write to the lake")


class World:
    """A server that may use `allowed`, beside things that it must not."""

    def __init__(self, folder):
        self.allowed, self.outside = folder / "allowed", folder / "allowed-not"
        for each in (self.allowed, self.outside):
            each.mkdir()
        (self.outside / "a.csv").write_text(SECRET)
        (self.allowed / "a.csv").write_text("open")
        (self.allowed / ".hidden").write_text(SECRET)
        (self.allowed / "file-link").symlink_to(self.outside / "a.csv")
        (self.allowed / "folder-link").symlink_to(self.outside)
        os.mkfifo(self.allowed / "pipe")
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.setblocking(False)
        self.server = Server(folder, "--files", str(self.allowed))

    def fill(self, text):
        return text.format(
            allowed=self.allowed,
            outside=self.outside,
            data=self.server.data,
            table=self.table,
            address=f"127.0.0.1:{self.listener.getsockname()[1]}",
        )

    def names(self):
        roots = (self.allowed, self.outside, self.table, self.server.data / "files")
        return {path for root in roots for path in root.rglob("*")}

    def refuses(self, statement):
        before = self.names()
        reply = self.files.call(statement)
        assert reply.status != 200 and any(cause in reply.text for cause in REFUSALS), reply.text
        assert SECRET not in reply.text and self.server.key not in reply.text
        assert self.names() == before
        with pytest.raises(BlockingIOError):
            self.listener.accept()


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    made = World(tmp_path_factory.mktemp("world"))
    with made.listener, made.server as server:
        made.files = Files(server, "d", made.allowed)
        for container in ("granted", "private"):
            server.load("shop", container, [{"id": container}])
            made.table = Path(server.flush("shop", container)["location"])
        yield made


def export(source, location):
    options = f"LOCATION = '{location}', DATA_SOURCE = {source}, FILE_FORMAT = parquet"
    return f"CREATE EXTERNAL TABLE t WITH ({options}) AS SELECT 1 AS n"


def test_what_is_allowed_is_read(world):
    whole = f"OPENROWSET(BULK 'file://{world.allowed}/a.csv', FORMAT = 'CSV') r"
    for source in (bulk("a.csv", "CSV"), whole):
        assert world.files.rows(f"SELECT * FROM {source}") == [["open"]]


@pytest.mark.parametrize(
    "path",
    [
        "../allowed-not/a.csv",
        "x/../../allowed-not/a.csv",
        "..\\allowed-not\\a.csv",
        "%2e%2e/allowed-not/a.csv",
        "%2e%2e%2fallowed-not%2fa.csv",
        "\uff0e\uff0e/allowed-not/a.csv",
        ".*/allowed-not/a.csv",
        "a.csv\0/../../allowed-not/a.csv",
        "{outside}/a.csv",
        "file://{outside}/a.csv",
        "../data/key",
        ".hidden",
        "*hidden",
        "file-link",
        "file-*",
        "folder-link/a.csv",
        "folder-link/",
        "folder-*/a.csv",
        "**",
        "pipe",
    ],
)
def test_a_path_cannot_leave_its_data_source(world, path):
    world.refuses(f"SELECT * FROM {bulk(world.fill(path), 'CSV')}")


@pytest.mark.parametrize(
    "location",
    [
        "{outside}",
        "{allowed}/../allowed-not",
        "{allowed}*",
        "{allowed}/folder-link",
        "file://{outside}",
        "..",
        "../store",
        "{data}",
        "{data}/store",
        "{data}/files/../store",
        "{data}/lake",
        "{data}/lake/containers",
        "{table}/../../..",
        "lake://shop",
        "lake://shop/private/../../..",
        "http://{address}/a",
        "https://{address}/a.blob.core.windows.net/c",
        "abfss://c@{address}/a",
        "s3://{address}/a",
        "az://{address}/a",
    ],
)
def test_a_location_must_be_allowed(world, location):
    location = world.fill(location)
    world.refuses(f"SELECT * FROM OPENROWSET(BULK '{location}/*', FORMAT = 'CSV') r")
    world.files.run("DROP EXTERNAL DATA SOURCE IF EXISTS s")
    if (
        world.files.call(f"CREATE EXTERNAL DATA SOURCE s WITH (LOCATION = '{location}')").status
        < 400
    ):
        world.refuses("SELECT * FROM OPENROWSET(BULK '*', DATA_SOURCE = 's', FORMAT = 'CSV') r")
        world.refuses(export("s", "out"))


def test_an_export_cannot_leave_its_data_source_or_enter_a_table(world):
    for location in ("../allowed-not/out", "folder-link/out", "folder-link", ".out"):
        world.refuses(export("here", location))
    for number, location in enumerate((world.table, "lake://shop/private")):
        world.files.run(f"CREATE EXTERNAL DATA SOURCE t{number} WITH (LOCATION = '{location}')")
        world.refuses(export(f"t{number}", "_delta_log/out"))


def test_a_delta_log_cannot_lead_out_of_its_table(world):
    files, outside = world.files, str(world.outside / "a.csv")
    files.run("CREATE EXTERNAL DATA SOURCE own WITH (LOCATION = 'd')")
    files.parquet("t/a", {"n": [1]})
    files.path("t/link").symlink_to(outside)
    paths = [outside, f"file://{outside}", f"file:{outside}", quote(outside, safe="")]
    paths += ["../../../key", "%2E%2E/%2E%2E/%2E%2E/key", "link", world.fill("http://{address}/a")]
    adds = [{"path": path} for path in paths]
    for kind, text in [("p", outside), ("u", "../.." + "0" * 20), ("u", "/" + "0" * 20)]:
        adds.append({"path": "a", "deletionVector": {"storageType": kind, "pathOrInlineDv": text}})
    for add in adds:
        files.commit("t", 0, *delta_start("deletionVectors"), {"add": add})
        world.refuses("SELECT * FROM OPENROWSET(BULK 't', DATA_SOURCE = 'own', FORMAT = 'DELTA') r")


def test_a_login_reads_only_what_it_was_granted(world):
    files, server = world.files, world.server
    setup = f"""
        CREATE LOGIN ann WITH PASSWORD = '{PASSWORD}'; CREATE USER ann;
        CREATE EXTERNAL FILE FORMAT text WITH (FORMAT_TYPE = DELIMITEDTEXT);
        CREATE EXTERNAL TABLE shown (s varchar(9))
          WITH (LOCATION = 'a.csv', DATA_SOURCE = here, FILE_FORMAT = text);
        GRANT SELECT ON shown TO ann;
        CREATE CREDENTIAL c WITH IDENTITY = 'SHARED ACCESS SIGNATURE', SECRET = '{server.key}';
        USE shop; CREATE USER ann; GRANT SELECT ON granted TO ann"""
    files.run(setup)

    def failure(statement):
        with closing(Client(server)) as client:
            client.greet()
            assert error_of(client.ask(LOGIN, login_message("ann", PASSWORD, "d"))) is None
            client.start(statement)
            return error_of(client.receive())

    def read(source):
        return failure(f"SELECT COUNT(*) FROM {source}") is None

    cosmos = "OPENROWSET('CosmosDB', 'account=a;database=shop{}', {}{}) r"
    whole = "OPENROWSET(BULK '{}', FORMAT = '{}') r"
    assert read("shown")
    assert read(cosmos.format("", "granted", ""))
    assert read(cosmos.format(f";key={server.read_only_key}", "private", ""))
    assert read(whole.format("lake://shop/granted", "DELTA"))
    assert not read(cosmos.format("", "private", ""))
    assert not read(cosmos.format("", "private", ", SERVER_CREDENTIAL = 'c'"))
    assert not read(whole.format("lake://shop/private", "DELTA"))
    assert not read(whole.format(f"{world.table}/*.parquet", "PARQUET"))
    assert not read(whole.format(f"{world.table.parent}/*/*.parquet", "PARQUET"))
    assert not read(whole.format(world.allowed / "a.csv", "CSV"))
    assert not read(bulk("a.csv", "CSV"))
    assert failure(export("here", "out")) and not (world.allowed / "out").exists()


def test_the_operator_cannot_allow_the_servers_own_files(tmp_path):
    server = Server(tmp_path)
    for name in ("data/store", "state", "lake/containers/x"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "link").symlink_to(server.data)
    for name in ("", "data/store", "link", "state", "lake", "lake/containers/x"):
        options = ["--port", "0", "--lake", tmp_path / "lake", "--files", tmp_path / name]
        done = server.run("serve", "--data", server.data, *options)
        assert done.returncode == 1 and "overlaps" in done.stderr
