"""Earlier versions of a table. Retention is tested against a hand clock, in unit/storage."""

import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from lake_harness import read_delta, sql_error


def moment():
    time.sleep(0.003)
    now = datetime.now(UTC)
    time.sleep(0.003)
    return now


def test_a_version_is_the_same_in_sql_and_outside(server, database):
    versions = []
    for n in range(3):
        server.load(database, "c", [{"id": "1", "n": n}, {"id": f"new {n}", "n": n}])
        versions.append(server.flush(database, "c"))
    query = "SELECT id, n FROM c ORDER BY id"
    for n, flushed in enumerate(versions):
        rows = server.sql(database, f"{query} OPTION (FOR VERSION AS OF {flushed['version']})")
        assert rows == [["1", n], *([f"new {i}", i] for i in range(n + 1))]
        assert rows == read_delta(flushed["location"], query, version=flushed["version"])


def test_a_time_sees_every_table_as_it_was_even_between_commits(server, database):
    moments = []
    for n in range(4):
        for name in "ab":
            server.load(database, name, [{"id": "1", "n": n}])
        moments.append(moment())
        if n == 1:
            server.flush(database, "a")
    for n, then in enumerate(moments):
        elsewhere = then.astimezone(timezone(timedelta(hours=-7)))
        for text in (f"{then:%FT%T.%f}"[:-3], f"{then:%F %T.%f}Z", elsewhere.isoformat()):
            query = f"SELECT a.n, b.n FROM a, b OPTION (FOR TIMESTAMP AS OF '{text}');"
            assert server.sql(database, query) == [[n, n]]
    assert server.run("sql", "-d", database, "--format", "csv", query).stdout.split()[1] == "3,3"


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("OPTION (FOR TIMESTAMP AS OF '2001-01-01T00:00:00')", "history starts at"),
        ("OPTION (FOR TIMESTAMP AS OF '2999-01-01')", "in the future"),
        ("OPTION (FOR TIMESTAMP AS OF '2001-02-30T00:00:00')", "a time such as"),
        ("OPTION (FOR VERSION AS OF 99)", "not 99"),
        ("OPTION (FOR VERSION AS OF -1)", "the number of a version"),
        (", b OPTION (FOR VERSION AS OF 0)", "its own versions"),
    ],
)
def test_what_cannot_be_read_is_named(server, rest, cause):
    for name in "ab":
        server.load("refused", name, [])
    assert cause in sql_error(server, "refused", f"SELECT COUNT(*) FROM a {rest}")
