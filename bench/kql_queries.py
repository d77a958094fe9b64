"""The analytical queries as an analyst would write them in KQL, by the names of their T-SQL."""

from bench.queries import middle_times

QUERIES = {
    "telemetry": {
        "filtered count": "where status == 'error' and reading.battery < 50 | count",
        "few groups": "summarize count(), avg(todouble(reading.temperature))"
        " by k = tostring(device.model) | sort by k asc",
        "many groups": "summarize n = count(), max(todouble(reading.temperature))"
        " by k = tostring(device.serial) | sort by n desc, k asc | take 10",
        "count distinct": "summarize count_distinct(tostring(device.serial))"
        " by k = tostring(location.country) | sort by k asc",
        "top rows": "project id, tostring(device.serial), heat = todouble(reading.temperature)"
        " | sort by heat desc, id asc | take 10",
        "string match": "where message contains_cs 'timeout' | count",
        "time range": "where {times} | summarize count(), avg(todouble(reading.humidity))"
        " by status | sort by status asc",
        "nested fields": "where location.country in ('DE', 'FR', 'NL')"
        " | summarize weak = countif(reading.rssi < -85), n = count()"
        " by k = tostring(location.site), build = tostring(device.firmware)"
        " | where n > 5 | project-away n | sort by weak desc, k asc, build asc | take 20",
    },
    "orders": {
        "filtered count": "where status == 'returned' and total > 200 | count",
        "few groups": "summarize count(), sum(total) by k = tostring(payment.method)"
        " | sort by k asc",
        "many groups": "summarize n = count(), sum(total) by k = tolong(customer.number)"
        " | sort by n desc, k asc | take 10",
        "count distinct": "summarize count_distinct(tolong(customer.number)) by placed"
        " | sort by placed asc",
        "top rows": "where status != 'cancelled' | project id, tostring(customer.email), total"
        " | sort by total desc, id asc | take 10",
        "string match": "where customer.email endswith_cs '@campus.example'"
        " | summarize count(), avg(total)",
        "time range": "where {times} | summarize countif(isnotempty(coupon)), sum(total)"
        " by k = tostring(customer.tier) | sort by k asc",
        "nested fields": "where customer.address.country in ('US', 'CA')"
        " | summarize retried = countif(payment.attempts > 1), n = count()"
        " by k = tostring(customer.address.city)"
        " | where n > 5 | project-away n | sort by retried desc, k asc | take 20",
    },
    "events": {
        "filtered count": "where props.search_result == 'failed' and props.search_ms > 500 | count",
        "few groups": "summarize n = count() by k = ['kind'] | sort by n desc, k asc",
        "many groups": "summarize n = count(), min(ts) by visitor"
        " | sort by n desc, visitor asc | take 10",
        "count distinct": "summarize count_distinct(visitor) by k = tostring(context.platform)"
        " | sort by k asc",
        "top rows": "project id, visitor, amount = todouble(props.purchase_value)"
        " | where amount > 0 | sort by amount desc, id asc | take 10",
        "string match": "where context.page startswith_cs '/help/' and context.page endswith_cs '7'"
        " | count",
        "time range": "where {times} | summarize count() by k = tostring(context.country)"
        " | sort by k asc",
        "nested fields": "where ['kind'] == 'click'"
        " | summarize countif(isnotempty(props.click_variant)), sum(tolong(props.click_ms)),"
        " avg(todouble(props.click_value)) by k = tostring(props.click_source) | sort by k asc",
        "users of each kind": "where context.platform != 'ios' | summarize n = count(),"
        " count_distinct(visitor) by k = ['kind'] | sort by n desc, k asc",
        "hours of the day": "where ['kind'] in ('click', 'search', 'purchase') | summarize count()"
        " by k = ['kind'], h = ts % 86400000 - ts % 3600000 | sort by h asc, k asc",
        "first users": "where ['kind'] == 'click' | summarize earliest = min(ts) by visitor"
        " | sort by earliest asc, visitor asc | take 3",
        "longest users": "where ['kind'] == 'click' | summarize span = max(ts) - min(ts) by visitor"
        " | sort by span desc, visitor asc | take 3",
    },
}


def as_kql(shape: str, name: str, count: int) -> str:
    """For a data set of `count` documents."""
    low, high = middle_times(count)
    return f"{shape} | " + QUERIES[shape][name].format(times=f"ts >= {low} and ts < {high}")
