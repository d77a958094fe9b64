"""Definitions: that they last, that they keep secrets, and that Synapse's scripts make them."""

import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import Server

SYNAPSE_SCRIPT = """
IF NOT EXISTS (SELECT * FROM sys.databases WHERE name = 'Reporting') CREATE DATABASE Reporting;
GO
USE [Reporting];
GO
ALTER DATABASE CURRENT COLLATE Latin1_General_100_CI_AI_SC_UTF8;
CREATE MASTER KEY ENCRYPTION BY PASSWORD = 'hush-master';
IF NOT EXISTS (SELECT * FROM sys.credentials WHERE name = 'LinkKey')
    CREATE CREDENTIAL LinkKey WITH IDENTITY = 'SHARED ACCESS SIGNATURE', SECRET = '{key}';
CREATE DATABASE SCOPED CREDENTIAL ScopedKey
    WITH IDENTITY = 'SHARED ACCESS SIGNATURE', SECRET = '{key}';
GO
CREATE OR ALTER VIEW Cities AS
SELECT * FROM OPENROWSET(PROVIDER = 'CosmosDB', CONNECTION = 'Account=a;Database=atlas',
    OBJECT = 'places', SERVER_CREDENTIAL = 'LinkKey') WITH (name varchar(50)) AS rows
GO
CREATE VIEW dbo.Scoped AS
SELECT name FROM OPENROWSET(PROVIDER = 'CosmosDB', CONNECTION = 'Account=a;Database=atlas',
    OBJECT = 'places', CREDENTIAL = 'ScopedKey') AS rows
GO
CREATE VIEW Keyed AS
SELECT name FROM OPENROWSET('CosmosDB', N'account=a;database=atlas;key={key}', places) AS rows
GO
CREATE EXTERNAL DATA SOURCE Exports WITH (LOCATION = 'exports', CREDENTIAL = ScopedKey);
CREATE EXTERNAL FILE FORMAT Snappy WITH (FORMAT_TYPE = PARQUET,
    DATA_COMPRESSION = 'org.apache.hadoop.io.compress.SnappyCodec');
GO
CREATE EXTERNAL TABLE Saved WITH (LOCATION = 'cities/', DATA_SOURCE = Exports, FILE_FORMAT = Snappy)
AS SELECT name FROM Cities
GO
"""


def number_of_error(server, database, query):
    return server.api("sql", {"database": database, "query": query}).json["error"].get("number")


def test_a_synapse_script_runs_lasts_and_keeps_its_secrets(tmp_path):
    server = Server(tmp_path).start()
    server.load("atlas", "places", [{"id": "1", "name": "Évora"}])
    server.sql("", SYNAPSE_SCRIPT.format(key=server.read_only_key))
    server.stop(signal.SIGKILL)
    with server:
        for table in ("Cities", "Scoped", "Keyed", "Saved"):
            assert server.sql("reporting", f"SELECT * FROM {table}") == [["Évora"]]
        assert server.sql("Reporting", "SELECT COUNT(*) FROM Cities WHERE name = 'evora'") == [[1]]

        views = "sql_modules credentials database_scoped_credentials external_data_sources"
        query = " ".join(f"SELECT * FROM sys.{view}" for view in f"{views} symmetric_keys".split())
        shown = server.api("sql", {"database": "Reporting", "query": query}).text
        assert "key=***" in shown and "ScopedKey" in shown
        assert server.read_only_key[:20] not in shown and "hush" not in shown

        for drop, number in [
            ("DATABASE SCOPED CREDENTIAL ScopedKey", 33164),
            ("EXTERNAL DATA SOURCE Exports", 33165),
            ("EXTERNAL FILE FORMAT Snappy", 33165),
        ]:
            assert number_of_error(server, "Reporting", f"DROP {drop}") == number
        server.sql("", "ALTER CREDENTIAL LinkKey WITH IDENTITY = 'x', SECRET = 'wrong'")
        assert number_of_error(server, "Reporting", "SELECT * FROM Cities") == 15893

        server.sql("", "DROP DATABASE Reporting CREATE DATABASE Reporting")
        assert server.sql("Reporting", "SELECT COUNT(*) FROM sys.views") == [[0]]


def test_every_acknowledged_definition_survives_a_crash(tmp_path):
    server = Server(tmp_path).start()
    server.sql("", "CREATE DATABASE d")
    acknowledged, enough = [0] * 3, threading.Event()

    def redefine(writer):
        for n in itertools.count(1):
            server.sql("d", f"CREATE OR ALTER VIEW v{writer} AS SELECT {n} AS a, {n} AS b")
            acknowledged[writer] = n
            if min(acknowledged) >= 10:
                enough.set()

    with ThreadPoolExecutor() as pool:
        for writer in range(3):
            pool.submit(redefine, writer)
        assert enough.wait(30)
        server.stop(signal.SIGKILL)
    with server:
        for writer, n in enumerate(acknowledged):
            assert server.sql("d", f"SELECT * FROM v{writer}") in ([[n, n]], [[n + 1, n + 1]])


def test_one_of_several_racing_creates_wins(server):
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(
            lambda _: server.api("sql", {"query": "CREATE DATABASE raced"}), range(8)
        )
    assert sorted(reply.status for reply in replies) == [200] + [409] * 7


def test_a_definition_keeps_its_name_when_documents_take_it_too(server):
    server.sql("", "CREATE DATABASE twin CREATE VIEW twin.dbo.v AS SELECT 'defined' AS id")
    server.load("twin", "v", [{"id": "stored"}])
    assert server.sql("twin", "SELECT id FROM v") == [["defined"]]
    stored = "SELECT id FROM OPENROWSET('CosmosDB', 'Account=a;Database=twin', v) r"
    assert server.sql("twin", stored) == [["stored"]]
    server.sql("", "DROP DATABASE twin")
    assert server.sql("twin", "SELECT id FROM v") == [["stored"]]


def test_a_purge_reads_the_container_and_not_a_view_of_its_name(server):
    server.load("purged", "other", [{"id": "kept"}])
    server.sql("purged", "CREATE VIEW c AS SELECT _rid, 'doomed' AS id FROM other")
    server.load("purged", "c", [{"id": "doomed"}, {"id": "kept"}])
    done = server.run("purge", "purged/c", "--where", "id = 'doomed'", "--yes")
    assert done.returncode == 0, done.stderr
    assert server.sql("purged", "DROP VIEW c SELECT id FROM c") == [["kept"]]


def test_a_view_is_read_at_its_querys_snapshot(server):
    server.load("live", "c", [{"id": "0"}])
    server.sql("live", "CREATE VIEW v AS SELECT id FROM c")
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(
            lambda: [server.load("live", "c", [{"id": str(n)}]) for n in range(60)]
        )
        while not writing.done():
            [[a, b]] = server.sql("live", "SELECT (SELECT COUNT(*) FROM v), COUNT(*) FROM c")
            assert a == b
