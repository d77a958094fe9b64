"""Exits with status 1 if a system failed or answers differed. A missed target is only reported."""

import os
import signal
import sys

from bench.context import Context
from bench.options import parse_options
from bench.processes import BenchError
from bench.report import Report
from bench.suites import (
    analytics,
    backfill,
    dashboard,
    feed,
    flows,
    growth,
    imports,
    isolation,
    links,
    mongodb,
    nosql,
    regions,
    search,
    small,
    spark,
    startup,
    tpch,
    triggers,
    updated,
    upkeep,
    views,
    writes,
)

SUITES = {
    "startup": startup.run,
    "writes": writes.run,
    "mongodb": mongodb.run,
    "search": search.run,
    "feed": feed.run,
    "triggers": triggers.run,
    "views": views.run,
    "import": imports.run,
    "backfill": backfill.run,
    "analytics": analytics.run,
    "updated": updated.run,
    "dashboard": dashboard.run,
    "isolation": isolation.run,
    "nosql": nosql.run,
    "small": small.run,
    "growth": growth.run,
    "tpch": tpch.run,
    "upkeep": upkeep.run,
    "spark": spark.run,
    "flows": flows.run,
    "links": links.run,
    "regions": regions.run,
}


def main() -> int:
    context = Context(parse_options(), Report())
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # ClickHouse holds a cloud SDK.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # Clean up as for Ctrl-C.
    try:
        for suite in context.options.suites:
            SUITES[suite](context)
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    context.report.print_summary()
    return 1 if context.report.wrong_answers else 0


if __name__ == "__main__":
    sys.exit(main())
