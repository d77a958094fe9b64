"""Data flows from the analytical store to Parquet, beside the same jobs in local Spark."""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import duckdb

from bench.context import Context
from bench.report import milliseconds, print_table, progress, times
from bench.suites.analytics import same_rows
from bench.suites.spark import run_in_spark
from bench.systems.parallax import Parallax
from bench.tool import Dataset

LEAST_RATIO = 2
ROUNDS = 4  # The first only warms up.
SOURCE = """source(output(id as string, placed as string, status as string, total as double,
        coupon as string,
        customer as (number as long, tier as string, address as (country as string)),
        items as (sku as string, category as string, quantity as long, price as double)[]),
    allowSchemaDrift: false, store: 'cosmosDB', container: 'orders', storeType: 'olap') ~> orders
"""


@dataclass(frozen=True)
class Job:
    name: str
    steps: str  # From the stream `orders` to the stream `result`.
    sql: str  # The same, for Spark.
    check: str  # A summary of the output, for DuckDB.


JOBS = (
    Job(
        "clean",
        """orders filter(status != 'cancelled') ~> kept
        kept derive(day = toDate(placed), country = lower(customer.address.country),
            net = total / 1.2, discounted = !isNull(coupon)) ~> derived
        derived select(mapColumn(id, day, country, net, discounted)) ~> result""",
        """SELECT id, to_date(placed) AS day, lower(customer.address.country) AS country,
            total / 1.2 AS net, coupon IS NOT NULL AS discounted
        FROM orders WHERE status != 'cancelled'""",
        "count(DISTINCT id), max(day)::text, max(country), sum(net), count_if(discounted)",
    ),
    Job(
        "flatten",
        """orders foldDown(unroll(items), mapColumn(id, sku = items.sku, quantity = items.quantity,
            price = items.price)) ~> result""",
        """SELECT id, i.sku, i.quantity, i.price FROM orders LATERAL VIEW explode(items) AS i""",
        "count(*), count(DISTINCT sku), sum(quantity * price)",
    ),
    Job(
        "aggregate",
        """orders aggregate(groupBy(placed, country = customer.address.country, status),
            revenue = sum(total), customers = countDistinct(customer.number)) ~> result""",
        """SELECT placed, customer.address.country AS country, status, sum(total) AS revenue,
            count(DISTINCT customer.number) AS customers FROM orders GROUP BY 1, 2, 3""",
        "count(*), sum(revenue), sum(customers)",
    ),
    Job(
        "join",
        """orders aggregate(groupBy(buyer = customer.number), spent = sum(total)) ~> buyers
        orders, buyers join(customer.number == buyer, joinType: 'inner') ~> joined
        joined derive(share = total / spent) ~> shares
        shares select(mapColumn(id, buyer, share)) ~> result""",
        """SELECT id, buyer, total / spent AS share FROM orders JOIN
            (SELECT customer.number AS buyer, sum(total) AS spent FROM orders GROUP BY 1)
            ON customer.number = buyer""",
        "count(*), sum(buyer), sum(share)",
    ),
    Job(
        "window",
        """orders derive(buyer = customer.number) ~> keyed
        keyed window(over(buyer), desc(total, false), place = rank()) ~> ranked
        ranked filter(place <= 3) ~> best
        best select(mapColumn(id, buyer, place)) ~> result""",
        """SELECT * FROM (SELECT id, customer.number AS buyer,
            rank() OVER (PARTITION BY customer.number ORDER BY total DESC) AS place FROM orders)
        WHERE place <= 3""",
        "count(*), sum(buyer * place)",
    ),
)


def summarise(job: Job, folder: Path) -> list[list[object]]:
    rows = duckdb.execute(f"SELECT {job.check} FROM '{folder}/*.parquet'").fetchall()
    return [list(row) for row in rows]


def time_flow(system: Parallax, job: Job) -> float:
    sink = f"\nresult sink(format: 'parquet', folderPath: '{job.name}', truncate: true) ~> out"
    return median(system.time_flow(job.name, SOURCE + job.steps + sink) for _ in range(ROUNDS))


def run(context: Context) -> None:
    dataset = Dataset("orders", context.options.flow_documents, context.options.seed)
    progress("flows: Parallax")
    with context.start(Parallax) as system:
        system.time_import(dataset)
        system.settle(dataset.shape)
        ours = {job.name: time_flow(system, job) for job in JOBS}
        theirs: dict[str, float] = {}
        if "spark" in context.options.peers:
            progress("flows: Spark")
            work = {
                "files": system.parquet_files(dataset.shape),
                "rounds": ROUNDS,
                "queries": {job.name: job.sql for job in JOBS},
                "out": str(system.folder),
            }
            theirs = json.loads(run_in_spark(system, "spark_jobs.py", work))
            for job in JOBS:
                answers = (
                    summarise(job, system.folder / place / job.name) for place in ("", "data/files")
                )
                if not same_rows(*answers):
                    context.report.wrong_answers.append(f"flows: {job.name}")
    rows = [
        [name, milliseconds(seconds)]
        + ([milliseconds(theirs[name]), times(theirs[name] / seconds)] if theirs else ["", ""])
        for name, seconds in ours.items()
    ]
    print_table(
        f"Data flows: {dataset.count:,} orders to Parquet, in milliseconds",
        ["Job", "Parallax", "Spark, warm", "Parallax's speed"],
        rows,
    )
    if theirs:
        ratio = geometric_mean(theirs[name] / seconds for name, seconds in ours.items())
        context.report.add_ratio_target("Data flows", "Spark", ratio, LEAST_RATIO)
