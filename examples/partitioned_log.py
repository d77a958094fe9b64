"""A log partitioned by year and month, of which a query for one month opens one file."""

import json
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from local_server import run_server

START = datetime(2029, 1, 1, tzinfo=UTC)
HOURS = 2 * 365 * 24
QUERY = (
    "SELECT level, COUNT(*) AS n FROM log WHERE YEAR(at) = 2030 AND MONTH(at) = 3 GROUP BY level"
)


def entry(n: int) -> str:
    at = START + timedelta(hours=n)
    return json.dumps({"id": str(n), "at": at.isoformat(), "level": "info" if n % 50 else "error"})


def main() -> None:
    with run_server() as server, tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        print(*map(entry, range(HOURS)), sep="\n", file=file, flush=True)
        server.command("import", "ops/log", file.name)
        location = Path(server.api("POST", "lake/ops/log/flush")["location"])
        server.command("lake", "partition", "ops/log", "month(/at)")
        print(
            *sorted(path.relative_to(location) for path in location.glob("year=2030/*")), sep="\n"
        )

        server.command("sql", "-d", "ops", QUERY)
        server.command("sql", "-d", "ops", f"EXPLAIN {QUERY}")
        plan = server.api("POST", "sql", {"database": "ops", "query": f"EXPLAIN {QUERY}"})["rows"]
        if plan != [["log", 1, 23, 31 * 24, 0]]:
            sys.exit(f"the query should read March alone: {plan}")


if __name__ == "__main__":
    main()
