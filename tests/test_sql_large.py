"""Queries over more rows than one vector, or than the memory budget, holds."""

import pytest
from harness import Server


def test_a_bad_date_fails_only_a_query_that_wants_its_row(server, database):
    """Segments keep such a column as a dictionary, whose entries are parsed once for all rows."""
    days = [f"2030-01-{day:02}" for day in range(1, 29)] + [None]
    server.load(database, "good", [{"id": str(n), "at": days[n % 29]} for n in range(5800)])
    days[0] = "unknown"
    documents = [{"id": str(n), "n": n % 29, "at": days[n % 29]} for n in range(5800)]
    server.load(database, "mixed", documents)
    for container in ("good", "mixed"):
        server.flush(database, container)

    by_day = "SELECT DAY(at), COUNT(*) FROM {} GROUP BY DAY(at) ORDER BY 1"
    expected = [[day, 200] for day in (None, *range(1, 29))]
    assert server.sql(database, by_day.format("good")) == expected
    del expected[1]
    assert server.sql(database, by_day.format("mixed WHERE n > 0")) == expected
    reply = server.api("sql", {"database": database, "query": by_day.format("mixed")})
    assert reply.json["error"]["number"] == 241


@pytest.mark.slow
def test_a_sort_past_the_memory_budget_spills_and_keeps_its_order(tmp_path):
    # Multiplying by 7 shuffles the numbers below a prime. The keys alone are 400 MB.
    rows = 2_000_003
    query = f"""
        SELECT COUNT(*), SUM(IIF(place = {rows} - n, 1, 0))
        FROM (SELECT n, ROW_NUMBER() OVER (ORDER BY padded DESC) AS place
              FROM GENERATE_SERIES(1, {rows})
              CROSS APPLY (SELECT value * 7 % {rows} AS n) shuffled
              CROSS APPLY (SELECT CAST(10000000 + n AS char(200)) + '.' AS padded) wide) sorted"""
    with Server(tmp_path, "--memory", "256MB") as small:
        small.load("d", "c", [{"id": "a"}])
        assert small.sql("d", query) == [[rows, rows]]
        assert (small.data / "spill").exists()
