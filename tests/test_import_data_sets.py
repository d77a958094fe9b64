"""Real data sets give the same aggregates in Parallax as DuckDB gives on the files themselves.

The files come from the vega-datasets package of the Vega project (BSD-3-Clause), whose
datapackage.json credits the source of each.
"""

import duckdb
import pyarrow.parquet as pq
import pytest
from harness import TESTS

DATA = TESTS / "node_modules/vega-datasets/data"
NUMERIC = {"BIGINT", "INTEGER", "SMALLINT", "DOUBLE"}


def assert_aggregates_match(server, database, path, group):
    done = server.run("import", f"{database}/t", path)
    assert done.returncode == 0, done.stderr
    table = duckdb.sql(f"FROM '{path}'")
    aggregates = ["COUNT(*)"]
    for name, kind in zip(table.columns, map(str, table.types), strict=True):
        aggregates.append(f'COUNT("{name}")')
        if kind in NUMERIC and name != "id":
            aggregates += [f'{function}("{name}")' for function in ("SUM", "MIN", "MAX")]
        elif kind == "VARCHAR":
            aggregates.append(f'COUNT(DISTINCT "{name}")')
    query = f'SELECT "{group}", {", ".join(aggregates)} FROM t GROUP BY "{group}"'

    expected = {key: rest for key, *rest in table.query("t", query).fetchall()}
    actual = {key: rest for key, *rest in server.sql(database, query)}
    assert len(expected) > 1 and actual.keys() == expected.keys()
    for key, values in expected.items():
        assert actual[key] == pytest.approx(values, rel=1e-12), key


@pytest.mark.parametrize(
    "name, group",
    [
        ("cars.json", "Origin"),
        ("penguins.json", "Species"),
        ("flights-20k.json", "origin"),
        ("airports.csv", "state"),
        ("birdstrikes.csv", "Origin State"),
        ("seattle-weather.csv", "weather"),
        ("zipcodes.csv", "state"),
        ("unemployment.tsv", "rate"),
    ],
)
def test_text_files(server, database, name, group):
    assert_aggregates_match(server, database, DATA / name, group)


def test_parquet(server, database, tmp_path):
    flights = pq.ParquetFile(DATA / "flights-3m.parquet").read_row_group(0).slice(0, 50_000)
    pq.write_table(flights, tmp_path / "flights.parquet", row_group_size=20_000)
    assert_aggregates_match(server, database, tmp_path / "flights.parquet", "origin")


@pytest.mark.slow
def test_three_million_rows_of_parquet(server, database):
    assert_aggregates_match(server, database, DATA / "flights-3m.parquet", "origin")
