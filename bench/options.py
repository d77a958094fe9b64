"""The command line."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass

from bench.queries import SHAPES

SUITES = (
    "startup",
    "writes",
    "mongodb",
    "search",
    "feed",
    "triggers",
    "views",
    "import",
    "backfill",
    "analytics",
    "updated",
    "dashboard",
    "isolation",
    "nosql",
    "small",
    "growth",
    "tpch",
    "upkeep",
    "spark",
    "flows",
    "links",
    "regions",
)
PEERS = ("postgresql", "mongodb", "clickhouse", "duckdb", "spark")


@dataclass(frozen=True)
class Options:
    suites: Sequence[str]
    peers: Sequence[str]
    seed: int
    connections: Sequence[int]
    keys: int
    seconds: float
    search_documents: int
    search_growth: int
    view_documents: int
    import_documents: int
    shapes: Sequence[str]
    documents: int
    other_documents: int | None
    repeats: int
    scale: float
    updated_documents: int
    idle_containers: int
    trickle_seconds: int
    spark_documents: int
    flow_documents: int
    link_documents: int
    growth_documents: int


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> Options:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Measures Parallax beside its peers, and prints the figures as Markdown.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", choices=SUITES, help="all if none are named")
    add("--peers", nargs="*", choices=PEERS, default=PEERS, help="what to compare with")
    add("--seed", type=positive, default=1, help="for documents and keys")

    add = parser.add_argument_group("writes").add_argument
    add("--connections", nargs="+", type=positive, default=[64], help="one run for each number")
    add(
        "--keys",
        type=positive,
        default=200_000,
        help="documents loaded beforehand; for feed and mongodb",
    )
    add("--seconds", type=positive, default=10, help="length of each run")

    add = parser.add_argument_group("search").add_argument
    add("--search-documents", type=positive, default=1_000_000, help="telemetry documents")
    add("--search-growth", type=positive, default=10, help="Parallax also runs on this multiple")

    add = parser.add_argument_group("views").add_argument
    add("--view-documents", type=positive, default=1_000_000, help="in the larger container")

    add = parser.add_argument_group("import").add_argument
    add("--import-documents", type=positive, default=1_000_000, help="telemetry documents")

    add = parser.add_argument_group("analytical suites").add_argument
    add("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES), help="data sets")
    add("--documents", type=positive, default=4_000_000, help="telemetry documents")
    add("--other-documents", type=positive, help="of each other shape, if not a quarter as many")
    # ClickHouse compiles a query on its fourth run, so the median needs several more.
    add("--repeats", type=positive, default=9, help="warm runs of each query")
    add("--scale", type=float, default=1, help="of TPC-H; 1 is 8.7 million documents")

    add = parser.add_argument_group("upkeep").add_argument
    add("--updated-documents", type=positive, default=1_000_000, help="each is written six times")
    add("--idle-containers", type=positive, default=500, help="with one document each")
    add("--trickle-seconds", type=positive, default=120, help="of one write a second")

    add = parser.add_argument_group("spark").add_argument
    add("--spark-documents", type=positive, default=2_000_000, help="telemetry documents")
    add("--flow-documents", type=positive, default=1_000_000, help="orders, for data flows")

    add = parser.add_argument_group("links").add_argument
    add("--link-documents", type=positive, default=500_000, help="telemetry documents")

    add = parser.add_argument_group("growth").add_argument
    add("--growth-documents", type=positive, default=30_000, help="orders, and ten times as many")
    given = parser.parse_args()
    given.suites = given.suites or SUITES
    return Options(**vars(given))
