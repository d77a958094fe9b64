"""Takes orders through tax, payment and fulfilment, with a trigger for each step.

Each consumer is an HTTP handler that is sent the orders in one state, and moves them to the next.
The payment provider is down at first, and one order has no card. No order is lost or held up.
"""

import base64
import hmac
import itertools
import json
import secrets
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from azure.cosmos import ContainerProxy, CosmosClient, PartitionKey
from azure.cosmos.exceptions import CosmosAccessConditionFailedError
from local_server import LocalServer, run_server

type Order = dict[str, Any]

ORDERS = 20
SECRET = secrets.token_hex()
payment_attempts = itertools.count()


def add_tax(order: Order) -> Order:
    return {"state": "taxed", "totalCents": round(order["netCents"] * 1.2)}


def take_payment(order: Order) -> Order:
    if next(payment_attempts) < 2:
        raise ConnectionError("the payment provider is down")
    return {"state": "paid", "receipt": f"{order['card']}/{order['id']}"}


def ship(order: Order) -> Order:
    return {"state": "shipped", "parcel": f"parcel-{order['id']}"}


# By name: the state of the orders that each is sent, and what it adds to them.
CONSUMERS: dict[str, tuple[str, Callable[[Order], Order]]] = {
    "tax": ("placed", add_tax),
    "payment": ("taxed", take_payment),
    "fulfilment": ("paid", ship),
}


class Consumer(BaseHTTPRequestHandler):
    orders: ContainerProxy

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(self.consume(body) if self.is_signed(body) else 401)
        self.end_headers()

    def is_signed(self, body: bytes) -> bool:
        sent = self.headers["webhook-timestamp"]
        signed = f"{self.headers['webhook-id']}.{sent}.".encode() + body
        expected = "v1," + base64.b64encode(hmac.digest(SECRET.encode(), signed, "sha256")).decode()
        is_genuine = hmac.compare_digest(self.headers.get("webhook-signature", ""), expected)
        return is_genuine and abs(time.time() - int(sent)) < 300

    def consume(self, body: bytes) -> int:
        state, step = CONSUMERS[self.path.strip("/")]
        for order in json.loads(body)["changes"]:
            try:
                added = step(order)
            except ConnectionError:
                return 503  # Not the order's fault, so it is tried for as long as it takes.
            except KeyError:
                return 422
            # An order may be sent twice, so only the first time may move it on.
            with suppress(CosmosAccessConditionFailedError):
                self.orders.patch_item(
                    order["id"],
                    order["customer"],
                    [{"op": "set", "path": f"/{key}", "value": added[key]} for key in added],
                    filter_predicate=f"FROM c WHERE c.state = '{state}'",
                )
        return 200


def create_triggers(server: LocalServer, port: int) -> None:
    for name, (state, _) in CONSUMERS.items():
        trigger = {
            "kind": "trigger",
            "name": name,
            "database": "shop",
            "container": "orders",
            "filter": f"c.state = '{state}'",
            "url": f"http://127.0.0.1:{port}/{name}",
            "secret": SECRET,
            "deadLetter": {"container": "problems", "attempts": 2},
        }
        server.api("POST", "jobs", trigger)


def wait_until_settled(server: LocalServer) -> None:
    """A consumer makes work for the next, so all must be caught up twice, at the same places."""
    deadline = time.monotonic() + 60
    before = None
    while (jobs := server.api("GET", "jobs")["jobs"]) != before or any(
        job["lag"]["transactions"] for job in jobs
    ):
        if time.monotonic() > deadline:
            sys.exit("the pipeline is stuck")
        before = jobs
        time.sleep(0.05)


def main() -> None:
    with (
        run_server() as server,
        CosmosClient(server.endpoint, server.key) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Consumer) as consumers,
    ):
        shop = client.create_database("shop")
        orders = Consumer.orders = shop.create_container("orders", PartitionKey("/customer"))
        threading.Thread(target=consumers.serve_forever, daemon=True).start()
        create_triggers(server, consumers.server_port)

        for number in range(ORDERS):
            order: Order = {"id": str(number), "customer": f"customer-{number % 4}"}
            order |= {"state": "placed", "netCents": 1000 + 250 * number}
            orders.create_item(order if number == 7 else order | {"card": f"card-{number % 4}"})
        wait_until_settled(server)
        server.command("status")

        shipped = [order for order in orders.read_all_items() if order["state"] == "shipped"]
        problems = list(shop.get_container_client("problems").read_all_items())
        print(f"\n{len(shipped)} orders shipped, for {sum(o['totalCents'] for o in shipped)} cents")
        for problem in problems:
            print(f"order {problem['change']['id']} set aside by {problem['trigger']}")
        if (len(shipped), len(problems)) != (ORDERS - 1, 1):
            sys.exit("some orders went astray")


if __name__ == "__main__":
    main()
