"""The analytical queries, each written once for all systems.

A property is written {path:Type}, with the type that ClickHouse infers for it. So that answers can
be compared, each query orders its rows fully, never by a null, and averages no integers.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

type Rows = Sequence[Sequence[object]]

START_MILLISECONDS, STEP_MILLISECONDS = 1_767_225_600_000, 100  # As in tools/generator.cc.
HOUR = "{ts:Int64} % 86400000 - {ts:Int64} % 3600000"  # Systems differ in how integers divide.
PROPERTY = re.compile(r"\{([\w.]+):(\w+)\}")


@dataclass(frozen=True)
class Query:
    name: str
    text: str
    top: int | None = None

    def with_top(self) -> str:
        """As T-SQL."""
        text = PROPERTY.sub(r"\1", self.text)
        return text.replace("SELECT", f"SELECT TOP {self.top}", 1) if self.top else text

    def with_limit(self, column: Callable[[str, str], str]) -> str:
        """As standard SQL, with each property spelt by `column` from its path and type."""
        text = PROPERTY.sub(lambda found: column(found[1], found[2]), self.text)
        return f"{text} LIMIT {self.top}" if self.top else text


def middle_times(count: int) -> tuple[int, int]:
    """The bounds of `ts` in the middle tenth of `count` generated documents."""
    low, high = (
        START_MILLISECONDS + count * STEP_MILLISECONDS * percent // 100 for percent in (45, 55)
    )
    return low, high


def time_range(count: int) -> str:
    low, high = middle_times(count)
    return f"{{ts:Int64}} >= {low} AND {{ts:Int64}} < {high}"


def telemetry(count: int) -> list[Query]:
    return [
        Query(
            "filtered count",
            "SELECT COUNT(*) AS n FROM telemetry "
            "WHERE {status:String} = 'error' AND {reading.battery:Int64} < 50",
        ),
        Query(
            "few groups",
            "SELECT {device.model:String} AS k, COUNT(*) AS n, "
            "AVG({reading.temperature:Float64}) AS mean FROM telemetry "
            "GROUP BY {device.model:String} ORDER BY k",
        ),
        Query(
            "many groups",
            "SELECT {device.serial:String} AS k, COUNT(*) AS n, "
            "MAX({reading.temperature:Float64}) AS hottest FROM telemetry "
            "GROUP BY {device.serial:String} ORDER BY n DESC, k",
            top=10,
        ),
        Query(
            "count distinct",
            "SELECT {location.country:String} AS k, COUNT(DISTINCT {device.serial:String}) AS n "
            "FROM telemetry GROUP BY {location.country:String} ORDER BY k",
        ),
        Query(
            "top rows",
            "SELECT {id:String} AS k, {device.serial:String} AS sensor, "
            "{reading.temperature:Float64} AS heat FROM telemetry ORDER BY heat DESC, k",
            top=10,
        ),
        Query(
            "string match",
            "SELECT COUNT(*) AS n FROM telemetry WHERE {message:String} LIKE '%timeout%'",
        ),
        Query(
            "time range",
            "SELECT {status:String} AS k, COUNT(*) AS n, AVG({reading.humidity:Float64}) AS mean "
            f"FROM telemetry WHERE {time_range(count)} GROUP BY {{status:String}} ORDER BY k",
        ),
        Query(
            "nested fields",
            "SELECT {location.site:String} AS k, {device.firmware:String} AS build, "
            "SUM(CASE WHEN {reading.rssi:Int64} < -85 THEN 1 ELSE 0 END) AS weak FROM telemetry "
            "WHERE {location.country:String} IN ('DE', 'FR', 'NL') "
            "GROUP BY {location.site:String}, {device.firmware:String} "
            "HAVING COUNT(*) > 5 ORDER BY weak DESC, k, build",
            top=20,
        ),
    ]


def orders(count: int) -> list[Query]:
    return [
        Query(
            "filtered count",
            "SELECT COUNT(*) AS n FROM orders "
            "WHERE {status:String} = 'returned' AND {total:Float64} > 200",
        ),
        Query(
            "few groups",
            "SELECT {payment.method:String} AS k, COUNT(*) AS n, SUM({total:Float64}) AS revenue "
            "FROM orders GROUP BY {payment.method:String} ORDER BY k",
        ),
        Query(
            "many groups",
            "SELECT {customer.number:Int64} AS k, COUNT(*) AS n, SUM({total:Float64}) AS spent "
            "FROM orders GROUP BY {customer.number:Int64} ORDER BY n DESC, k",
            top=10,
        ),
        Query(
            "count distinct",
            "SELECT {placed:Date} AS k, COUNT(DISTINCT {customer.number:Int64}) AS n "
            "FROM orders GROUP BY {placed:Date} ORDER BY k",
        ),
        Query(
            "top rows",
            "SELECT {id:String} AS k, {customer.email:String} AS buyer, {total:Float64} AS amount "
            "FROM orders WHERE {status:String} <> 'cancelled' ORDER BY amount DESC, k",
            top=10,
        ),
        Query(
            "string match",
            "SELECT COUNT(*) AS n, AVG({total:Float64}) AS mean FROM orders "
            "WHERE {customer.email:String} LIKE '%@campus.example'",
        ),
        Query(
            "time range",
            "SELECT {customer.tier:String} AS k, COUNT({coupon:String}) AS coupons, "
            f"SUM({{total:Float64}}) AS revenue FROM orders WHERE {time_range(count)} "
            "GROUP BY {customer.tier:String} ORDER BY k",
        ),
        Query(
            "nested fields",
            "SELECT {customer.address.city:String} AS k, "
            "SUM(CASE WHEN {payment.attempts:Int64} > 1 THEN 1 ELSE 0 END) AS retried FROM orders "
            "WHERE {customer.address.country:String} IN ('US', 'CA') "
            "GROUP BY {customer.address.city:String} HAVING COUNT(*) > 5 ORDER BY retried DESC, k",
            top=20,
        ),
    ]


def events(count: int) -> list[Query]:
    return [
        Query(
            "filtered count",
            "SELECT COUNT(*) AS n FROM events "
            "WHERE {props.search_result:String} = 'failed' AND {props.search_ms:Int64} > 500",
        ),
        Query(
            "few groups",
            "SELECT {kind:String} AS k, COUNT(*) AS n FROM events "
            "GROUP BY {kind:String} ORDER BY n DESC, k",
        ),
        Query(
            "many groups",
            "SELECT {visitor:String} AS k, COUNT(*) AS n, MIN({ts:Int64}) AS earliest FROM events "
            "GROUP BY {visitor:String} ORDER BY n DESC, k",
            top=10,
        ),
        Query(
            "count distinct",
            "SELECT {context.platform:String} AS k, COUNT(DISTINCT {visitor:String}) AS n "
            "FROM events GROUP BY {context.platform:String} ORDER BY k",
        ),
        Query(
            "top rows",
            "SELECT {id:String} AS k, {visitor:String} AS who, "
            "{props.purchase_value:Float64} AS amount FROM events "
            "WHERE {props.purchase_value:Float64} > 0 ORDER BY amount DESC, k",
            top=10,
        ),
        Query(
            "string match",
            "SELECT COUNT(*) AS n FROM events WHERE {context.page:String} LIKE '/help/%7'",
        ),
        Query(
            "time range",
            "SELECT {context.country:String} AS k, COUNT(*) AS n FROM events "
            f"WHERE {time_range(count)} GROUP BY {{context.country:String}} ORDER BY k",
        ),
        Query(
            "nested fields",
            "SELECT {props.click_source:String} AS k, COUNT({props.click_variant:String}) AS n, "
            "SUM({props.click_ms:Int64}) AS waited, AVG({props.click_value:Float64}) AS mean "
            "FROM events WHERE {kind:String} = 'click' "
            "GROUP BY {props.click_source:String} ORDER BY k",
        ),
        # With "few groups", these have the shapes of JSONBench's five queries.
        Query(
            "users of each kind",
            "SELECT {kind:String} AS k, COUNT(*) AS n, COUNT(DISTINCT {visitor:String}) AS users "
            "FROM events WHERE {context.platform:String} <> 'ios' "
            "GROUP BY {kind:String} ORDER BY n DESC, k",
        ),
        Query(
            "hours of the day",
            f"SELECT {{kind:String}} AS k, {HOUR} AS h, COUNT(*) AS n FROM events "
            "WHERE {kind:String} IN ('click', 'search', 'purchase') "
            f"GROUP BY {{kind:String}}, {HOUR} ORDER BY h, k",
        ),
        Query(
            "first users",
            "SELECT {visitor:String} AS k, MIN({ts:Int64}) AS earliest FROM events "
            "WHERE {kind:String} = 'click' GROUP BY {visitor:String} ORDER BY earliest, k",
            top=3,
        ),
        Query(
            "longest users",
            "SELECT {visitor:String} AS k, MAX({ts:Int64}) - MIN({ts:Int64}) AS span FROM events "
            "WHERE {kind:String} = 'click' GROUP BY {visitor:String} ORDER BY span DESC, k",
            top=3,
        ),
    ]


# The queries for a data set of each shape, given how many documents it has.
SHAPES = {"telemetry": telemetry, "orders": orders, "events": events}
