"""Runs a mapping data flow, as Azure Data Factory exports it, over a container's analytical store.

The flow flattens each order's lines, looks up their products, and keeps the best sellers of each
category in another container.
"""

import random
import sys
import time
from collections import Counter

from azure.cosmos import CosmosClient, PartitionKey
from local_server import LocalServer, run_server

SCRIPT = """\
parameters{ best as integer (3) }
source(output(id as string, status as string, lines as (sku as string, quantity as integer)[]),
    allowSchemaDrift: true, validateSchema: false,
    store: 'cosmosDB', storeType: 'olap', container: 'orders') ~> orders
source(output(id as string, category as string, price as decimal(10,2)),
    allowSchemaDrift: false, validateSchema: false,
    store: 'cosmosDB', format: 'document', container: 'products') ~> products
orders filter(status == 'paid') ~> paid
paid foldDown(unroll(lines, lines), mapColumn(sku = lines.sku, quantity = lines.quantity)) ~> sold
sold, products lookup(sku == products@id, multiple: false, pickup: 'any') ~> priced
priced aggregate(groupBy(category, sku), revenue = sum(quantity * price)) ~> totals
totals window(over(category), desc(revenue, true), place = rowNumber()) ~> ranked
ranked filter(place <= $best) ~> top
top derive(id = toString(place)) ~> keyed
keyed alterRow(upsertIf(true())) ~> upserts
upserts sink(store: 'cosmosDB', format: 'document', container: 'bestSellers',
    partitionKey: ['/category'], insertable: false, upsertable: true) ~> bestSellers"""
FLOW = {
    "name": "bestSellers",
    "properties": {
        "type": "MappingDataFlow",
        "typeProperties": {
            "sources": [{"name": "orders"}, {"name": "products"}],
            "sinks": [{"name": "bestSellers"}],
            "scriptLines": SCRIPT.splitlines(),
        },
    },
}
PRICES = {"green": 4.5, "black": 3.25, "oolong": 7.0, "kettle": 29.9, "pot": 18.0, "cup": 6.5}
TEAS = {"green", "black", "oolong"}


def wait_for_run(server: LocalServer) -> None:
    while True:
        for run in server.api("GET", "jobs/bestSellers/runs")["runs"]:
            if run["state"] == "failed":
                sys.exit(run["error"])
            if run["state"] == "succeeded":
                print(f"The run wrote {run['sinks'][0]['rows']} rows:")
                return
        time.sleep(0.05)


def main() -> None:
    dice = random.Random(1)
    with run_server() as server, CosmosClient(server.endpoint, server.key) as client:
        shop = client.create_database("shop")
        products = shop.create_container("products", PartitionKey("/id"))
        for sku, price in PRICES.items():
            category = "tea" if sku in TEAS else "ware"
            products.create_item({"id": sku, "category": category, "price": price})
        orders = shop.create_container("orders", PartitionKey("/id"), analytical_storage_ttl=-1)
        sold: Counter[str] = Counter()
        for number in range(100):
            basket = {sku: dice.randint(1, 4) for sku in dice.sample(list(PRICES), 2)}
            status = dice.choice(["paid", "paid", "open"])
            lines = [{"sku": sku, "quantity": quantity} for sku, quantity in basket.items()]
            orders.create_item({"id": str(number), "status": status, "lines": lines})
            sold.update(basket if status == "paid" else {})

        job = {"kind": "flow", "name": "bestSellers", "database": "shop", "flow": FLOW}
        preview = server.api("POST", "flows/preview", job | {"step": "priced", "rows": 2})
        print("A preview of the step 'priced':", [column["name"] for column in preview["columns"]])
        for row in preview["rows"]:
            print(" ", row)

        server.api("POST", "jobs", job | {"parameters": {"best": 2}})
        wait_for_run(server)
        best = shop.get_container_client("bestSellers").read_all_items()
        for row in sorted(best, key=lambda row: (row["category"], row["place"])):
            print(f"  {row['category']:<5} {row['place']} {row['sku']:<7} {row['revenue']:8.2f}")
            if row["revenue"] != round(sold[row["sku"]] * PRICES[row["sku"]], 2):
                sys.exit("the revenue is wrong")
        print("Each revenue agrees with the orders.")


if __name__ == "__main__":
    main()
