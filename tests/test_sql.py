"""POST /api/sql and `parallax sql`: limits, exactness and output formats."""

import csv
import io
import json

import pytest


def refusal(server, query, database=""):
    reply = server.api("sql", {"database": database, "query": query})
    assert 400 <= reply.status < 500, reply.text
    return reply.json["error"]["message"]


def test_star_shows_properties_then_system_columns(server, database):
    server.load(database, "c", [{"id": "a", "n": 2**63 - 1, "o": {"x": 1}}])
    result = server.api("sql", {"database": database, "query": "SELECT * FROM c"}).json
    names = [column["name"] for column in result["columns"]]
    assert sorted(names[:3]) == ["id", "n", "o"] and sorted(names[3:]) == ["_etag", "_rid", "_ts"]
    row = dict(zip(names, result["rows"][0], strict=True))
    assert (row["n"], json.loads(row["o"])) == (2**63 - 1, {"x": 1})


def test_an_exact_name_wins_over_another_case(server, database):
    server.load(database, "Items", [{"id": "upper"}])
    server.load(database, "items", [{"id": "lower"}])
    assert server.sql(database.upper(), "SELECT id FROM Items") == [["upper"]]
    assert server.sql(database, "SELECT id FROM items") == [["lower"]]
    assert "could be 'Items' or 'items'" in refusal(server, "SELECT id FROM ITEMS", database)


@pytest.mark.parametrize("text", ["'); SELECT 1 --", "a\0b", '"]\\', "\u00a0$1?{}", "/*", ""])
def test_text_stays_text(server, text):
    database = "text"
    key = f"k{text}"
    server.load(database, "c", [{"id": "a", key: text}])
    literal = "'" + text.replace("'", "''") + "'"
    name = "[" + key.replace("]", "]]") + "]"
    query = f"SELECT {literal} AS {name}, {name} FROM c WHERE {name} IN ({literal}, 'x')"
    result = server.api("sql", {"database": database, "query": query}).json
    assert result["rows"] == [[text, text]] and result["columns"][0]["name"] == key


@pytest.mark.parametrize(
    "body",
    ["", "[]", {}, {"query": 1}, {"query": "SELECT 1", "database": 1}, {"query": "", "x": 1}],
)
def test_a_malformed_request_is_refused(server, body):
    assert 400 <= server.api("sql", body).status < 500


def test_long_lists_run(server, database):
    server.load(database, "c", [{"id": str(n), "n": n} for n in (5, 9_999, 10_000)])
    numbers = range(10_000)
    alternatives = " OR ".join(f"n = {n}" for n in numbers)
    exclusions = " AND ".join(f"n <> {n}" for n in numbers)
    assert server.sql(database, f"SELECT id FROM c WHERE {exclusions}") == [["10000"]]
    assert server.sql(database, f"SELECT id FROM c WHERE NOT ({alternatives})") == [["10000"]]
    assert server.sql(database, f"SELECT COUNT(*) FROM c WHERE n IN {tuple(numbers)}") == [[2]]


def test_thousands_of_constant_rows_can_be_united(server):
    rows = " UNION ALL ".join(f"SELECT {n} AS n, 'a', NULL" for n in range(2000))
    assert server.sql("", rows + " ORDER BY n") == [[n, "a", None] for n in range(2000)]


def test_a_case_with_a_subquery_in_each_of_many_branches_runs(server, database):
    server.load(database, "c", [{"id": str(n), "n": n} for n in (1, 99)])
    branch = "WHEN n = {0} THEN (SELECT n + {0} FROM c i WHERE i.id = c.id)"
    branches = " ".join(branch.format(n) for n in range(100))
    assert server.sql(database, f"SELECT CASE {branches} END FROM c ORDER BY n") == [[2], [198]]


def chain(length, body):
    tables = [f"t{i + 1} AS ({body.replace('@', f't{i}')})" for i in range(length)]
    first = "t0 AS (SELECT CAST('ab' AS varchar(max)) AS x)"
    return f"WITH {first}, {', '.join(tables)} SELECT LEN(x) FROM t{length}"


NESTINGS = {
    "sum": lambda n: "SELECT x" + " + 1" * n + " FROM (VALUES (1), (2)) t(x)",
    "brackets": lambda n: "SELECT " + "(" * n + "1" + ")" * n,
    "calls": lambda n: "SELECT " + "ABS(" * n + "x" + ")" * n + " FROM (VALUES (1), (2)) t(x)",
    "not": lambda n: "SELECT 1 WHERE " + "NOT " * n + "1 = 1",
    "derived": lambda n: "SELECT x + 1 x FROM (" * (n // 2) + "SELECT 1 x" + ") t" * (n // 2),
    "subqueries": lambda n: "SELECT " + "(SELECT " * (n // 8) + "1" + ")" * (n // 8),
    "unions": lambda n: " UNION ".join(["SELECT ABS(1)"] * n),
    "common tables": lambda n: chain(n, "SELECT x FROM @"),
}


@pytest.mark.parametrize("shape", NESTINGS)
def test_nesting_runs_within_the_limit_and_is_refused_past_it(server, shape):
    assert server.sql("", NESTINGS[shape](240))
    message = refusal(server, NESTINGS[shape](10_000))
    assert "deep" in message or "limit" in message


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT 1" + " " * 2**20, "the limit is 1048576"),
        ("SELECT " + "NULLIF(" * 60 + "1" + ", 2)" * 60, "terms"),
        (chain(60, "SELECT x FROM @ UNION ALL SELECT x FROM @"), "tables"),
        (chain(30, "SELECT a.x FROM @ a, @ b"), "joins"),
        (chain(30, "SELECT x + x AS x FROM @"), "string longer"),
        ("SELECT " + ", ".join(["1"] * 4097), "4096 columns"),
    ],
    ids=["bytes", "terms", "tables", "joins", "text", "columns"],
)
def test_a_query_that_grows_too_large_is_refused(server, query, words):
    assert words in refusal(server, query)


def test_a_result_past_the_limit_is_refused(server, database):
    server.load(database, "c", [{"id": str(n), "text": "x" * 1000} for n in range(100)])
    assert "64 MiB" in refusal(server, "SELECT a.text FROM c a, c b, c d, c e, c f", database)


def test_table_is_aligned_and_shows_controls_as_escapes(server, database):
    documents = [{"id": "日本", "n": 5}, {"id": "a\x1b[0m\n", "n": 100}, {"id": "e\u0301"}]
    server.load(database, "c", documents)
    done = server.run("sql", "-d", database, "SELECT id, n FROM c ORDER BY n")
    assert done.stdout.splitlines() == [
        "id               n",
        "------------  ----",
        "e\u0301             NULL",
        "日本             5",
        "a\\u001b[0m\\n   100",
        "(3 rows)",
    ]


def test_json_keeps_every_column_and_digit(server):
    query = b"SELECT 1 AS a, 'x' AS a, 12345678901234567890123456789012345678, 0.10 AS d"
    done = server.run("sql", "--format", "json", "-", stdin=b"\xef\xbb\xbf" + query)
    assert json.loads(done.stdout, parse_float=str) == [
        {"a": 1, "a_2": "x", "column_3": 12345678901234567890123456789012345678, "d": "0.10"}
    ]
    assert json.loads(server.run("sql", "--format", "json", "SELECT 1 WHERE 1 = 0").stdout) == []


def test_csv_is_safe_in_a_spreadsheet(server):
    query = "SELECT '=1+1' AS [@h], -5, 'a,\"b\"\nc', '', NULL, ' +x'"
    output = server.run("sql", "--format", "csv", query).stdout
    assert list(csv.reader(io.StringIO(output))) == [
        ["'@h", "", "", "", "", ""],
        ["'=1+1", "-5", 'a,"b"\nc', "", "", "' +x"],
    ]
    assert ',"",,' in output


def test_an_error_goes_to_standard_error(server):
    done = server.run("sql", "SELECT CAST('\x1b[2J' AS int)")
    assert (done.returncode, done.stdout) == (1, "")
    assert "cannot convert '\\u001b[2J' to int" in done.stderr
