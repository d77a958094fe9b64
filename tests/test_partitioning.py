"""Custom partitioning, and the skipping of files."""

import random
import urllib.parse
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import kql_client
import pytest
from deltalake import DeltaTable
from lake_harness import describe, partition, read_delta, table_call


def folders(server, database):
    location = server.flush(database, "c")["location"]
    paths = DeltaTable(location).get_add_actions()["path"].to_pylist()
    return sorted(str(Path(urllib.parse.unquote(path)).parent) for path in paths)


@pytest.fixture(scope="module")
def log(server):
    """Two years in 24 files, and beside them the same rows in one file."""
    dice = random.Random(2)
    documents = []
    for month in range(24):
        for day, clock in ((1, "00:00:00"), (15, "12:00:00.5"), (28, "23:59:59.999")):
            at = f"{2029 + month // 12}-{month % 12 + 1:02}-{day:02}T{clock}"
            seconds = int(datetime.fromisoformat(at).replace(tzinfo=UTC).timestamp())
            documents.append(
                {
                    "id": at,
                    "at": at + "Z",
                    "seconds": seconds,
                    "month": month,
                    "real": month + dice.choice([0, 0.5]),
                    "late": month > 20,
                    "note": "x" * 70 + f"{month:02}" if month % 2 else None,
                }
            )
    for database in ("log", "plain"):
        server.load(database, "c", documents)
        server.flush(database, "c")
    assert server.run("lake", "partition", "log/c", "year(/at)", "Month(/at)").returncode == 0


def test_a_date_makes_a_folder_for_each_part(server, log):
    assert describe(server, "log")["partitionBy"] == ["month(/at)"]
    months = [f"year={year}/month={n:02}" for year in (2029, 2030) for n in range(1, 13)]
    assert folders(server, "log") == months


@pytest.mark.parametrize(
    ("condition", "files"),
    [
        ("at >= '2030-03' AND at < '2030-04'", 1),
        ("at LIKE '2030-03%'", 1),
        ("YEAR(at) = 2030 AND MONTH(at) = 3", 1),
        ("MONTH(at) IN (2, 3)", 4),
        ("CAST(at AS date) BETWEEN '2030-03-01' AND '2030-03-31'", 1),
        ("CAST(at AS datetime2) >= DATEADD(month, -1, DATEFROMPARTS(2031, 1, 1))", 1),
        ("CAST(CAST(at AS datetime2(0)) AS date) = '2030-03-01'", 2),  # February's last rounds up.
        ("DATETRUNC(month, CAST(at AS date)) = '2029-05-01'", 1),
        ("YEAR(DATEADD(second, seconds, '1970-01-01')) = 2029", 12),
        ("month = 3 OR NOT (month < 23)", 2),
        ("month <> 3", 23),
        ("real > 22.75", 1),
        ("late = 1", 3),
        ("note IS NULL", 12),
        (f"note = '{'x' * 70}03'", 12),
        ("month = NULL", 0),
        ("month % 2 = 1", 24),
    ],
)
def test_a_query_reads_only_the_files_that_may_match(server, log, condition, files):
    query = f"SELECT id FROM c WHERE {condition} ORDER BY id"
    assert server.sql("log", query) == server.sql("plain", query)
    assert server.sql("log", f"EXPLAIN {query}") == [["c", files, 24 - files, 3 * files, 0]]


@pytest.mark.parametrize(
    ("query", "files"),
    [
        ("a JOIN c b ON a.id = b.id AND b.month < 2 WHERE a.month = 1", [1, 2]),
        ("a LEFT JOIN c b ON a.id = b.id AND a.month = 1 AND b.month < 2", [24, 2]),
        ("a LEFT JOIN c b ON a.id = b.id WHERE b.month IS NULL AND a.month < 3", [3, 24]),
        ("a RIGHT JOIN c b ON a.id = b.id AND b.month = 1 WHERE a.id IS NULL", [24, 24]),
        ("a FULL JOIN c b ON a.id = b.id AND a.month = 1 WHERE b.month IS NULL", [24, 24]),
        ("a, (SELECT TOP 4 month FROM c ORDER BY id) b WHERE b.month = 2", [24, 24]),
        ("a WHERE month IN (SELECT month + 1 FROM c WHERE late = 1)", [24, 3]),
    ],
)
def test_skipping_changes_no_join(server, log, query, files):
    query = f"SELECT COUNT(*), COUNT(a.id) FROM c {query}"
    assert server.sql("log", query) == server.sql("plain", query)
    assert [row[1] for row in server.sql("log", f"EXPLAIN {query}")] == files


def random_condition(dice, depth):
    if depth > 0:
        a, b = (random_condition(dice, dice.randrange(depth)) for _ in range(2))
        return dice.choice([f"({a} AND {b})", f"({a} OR {b})", f"NOT ({a})"])
    day = f"'{dice.choice([2029, 2030])}-{dice.randrange(1, 13):02}-{dice.choice(['01', 15, 28])}'"
    number = str(dice.randrange(25))
    part = dice.choice(["year", "quarter", "month", "dayofyear", "day", "week", "weekday", "hour"])
    left, right = dice.choice(
        [
            ("at", day),
            (f"CAST(at AS {dice.choice(['date', 'datetime2(0)', 'datetime2'])})", day),
            (f"DATEADD({dice.choice(['day', 'month'])}, 3, CAST(at AS date))", day),
            (f"DATEPART({part}, at)", number),
            (f"DATEPART({part}, DATEADD(second, seconds, '1970-01-01'))", number),
            (dice.choice(["month", "real", "month / 3"]), dice.choice([number, "7.5", "NULL"])),
            ("note", f"'{'x' * 70}{number}'"),
        ]
    )
    operator = dice.choice(["=", "<>", "<", "<=", ">", ">="])
    return dice.choice([f"{left} {operator} {right}"] * 5 + [f"{left} IS NULL"])


def test_skipping_changes_no_answer_to_random_conditions(server, log):
    dice = random.Random(7)
    for _ in range(200):
        condition = random_condition(dice, dice.randrange(3))
        unskipped = f"(SELECT COUNT(CASE WHEN {condition} THEN 1 END) FROM c)"
        [[found, expected]] = server.sql(
            "log", f"SELECT COUNT(*), {unskipped} FROM c WHERE {condition}"
        )
        assert found == expected, condition


def test_skipped_files_are_not_opened(server, log):
    server.stop()
    server.start()
    location = Path(describe(server, "log")["location"])
    (location / "year=2029").rename(location / "away")
    try:
        assert server.sql("log", "SELECT COUNT(id) FROM c WHERE YEAR(at) = 2030") == [[36]]
        for condition in (
            "where todatetime(at) >= datetime(2030-02-01)",
            "extend day = bin(todatetime(at), 1d) | where day >= datetime(2030-02-01)",
            "where unixtime_seconds_todatetime(seconds) > datetime(2030-01-31)",
            "where month in (range(13, 23)) and id != ''",
        ):
            query = f"c | {condition} | summarize dcount(id)"
            assert kql_client.rows(server, "log", query) == [[33]]
    finally:
        (location / "away").rename(location / "year=2029")


def test_any_value_stays_inside_its_folder(server, database):
    values = ["../../x", "a=b%2F", "", "日本" * 200, None, 5, ["list"]]
    server.load(database, "c", [{"id": str(n), "a/b": value} for n, value in enumerate(values)])
    location = server.flush(database, "c")["location"]
    partition(server, database, ['/"a/b"'])
    escaped = [
        "",
        "%E6%97%A5%E6%9C%AC" * 5,
        "..%2F..%2Fx",
        "__HIVE_DEFAULT_PARTITION__",
        "a%3Db%252F",
    ]
    assert folders(server, database) == [f"a%2Fb={value}" for value in escaped]
    assert read_delta(location, "SELECT COUNT(id) FROM c") == [[len(values)]]


def test_dates_may_be_numbers_and_the_rest_have_a_folder_too(server, database):
    values = [1_900_000_000, 1_900_000_000_500, -1, None]
    server.load(database, "c", [])
    partition(server, database, ["day(/at)"])
    server.load(database, "c", [{"id": str(n), "at": value} for n, value in enumerate(values)])
    undated = "/".join(f"{part}=__HIVE_DEFAULT_PARTITION__" for part in ("year", "month", "day"))
    assert folders(server, database) == ["year=2030/month=03/day=17", undated]


def test_a_shared_file_is_skipped_by_its_dates_unless_a_value_is_no_date(server, database):
    server.load(database, "c", [])
    partition(server, database, ["day(/at)"])
    for year, last in ((2030, None), (2031, "2031/12/31")):
        days = [str(date(year, 1, 1) + timedelta(n)) for n in range(200)] + [last]
        server.load(database, "c", [{"id": f"{year} {n}", "at": at} for n, at in enumerate(days)])
        server.flush(database, "c")
    assert folders(server, database) == [".", "."]
    [plan] = server.sql(database, "EXPLAIN SELECT id FROM c WHERE YEAR(at) = 1999")
    assert plan[1:3] == [1, 1]


def test_a_key_that_no_row_has_gets_a_warning(server, database):
    server.load(database, "c", [{"id": "1", "tenant": "a"}])
    done = server.run("lake", "partition", f"{database}/c", "/tenant", "/nosuch")
    assert done.returncode == 0 and "/nosuch" in done.stderr and "/tenant" not in done.stderr


def test_a_key_with_endless_values_makes_few_files(server, database):
    server.load(database, "c", [])
    partition(server, database, ["/key"])
    server.load(database, "c", [{"id": str(n), "key": max(n, 1200)} for n in range(2000)])
    assert folders(server, database) == [".", "key=1200"]
    for turn in range(3):
        server.load(
            database, "c", [{"id": f"{turn} {n}", "key": -100 * turn - n} for n in range(70)]
        )
        server.flush(database, "c")
    assert len(set(folders(server, database))) <= 129
    assert server.sql(database, "SELECT COUNT(*) FROM c WHERE key <= 0") == [[210]]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"partitionBy": ["tenant"]}, "not a partition key"),
        ({"partitionBy": ["/tags/[]"]}, "not a partition key"),
        ({"partitionBy": ["week(/at)"]}, "'week' is not supported"),
        ({"partitionBy": ["/a", "/b", "/c", "/d", "/e"]}, "at most 4"),
        ({"partitionBy": "/a"}, "array of strings"),
        ({"keys": []}, "'keys' is not supported"),
        ({}, "needs 'partitionBy'"),
    ],
)
def test_a_bad_setting_is_refused(server, log, body, cause):
    reply = table_call(server, "PUT", "log/c/partitioning", body)
    assert reply.status in (400, 413) and cause in reply.json["error"]["message"]
