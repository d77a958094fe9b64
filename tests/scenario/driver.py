"""The scenario's steps in the Python SDK. A verb such as readMany is the method read_many."""

import re
from types import SimpleNamespace

from azure.core import MatchConditions
from azure.cosmos import CosmosClient, PartitionKey, ThroughputProperties, exceptions


class Step(SimpleNamespace):
    def __getattr__(self, _):
        return None

    @property
    def options(self):
        if self.etag:
            return {"etag": self.etag, "match_condition": MatchConditions.IfNotModified}
        return {"pre_trigger_include": self.trigger} if self.trigger else {}

    @property
    def throughput(self):
        if self.autoscale:
            return ThroughputProperties(auto_scale_max_throughput=self.autoscale)
        return self.manual


class Driver:
    def __init__(self, endpoint, key):
        self.endpoint, self.key, self.clients = endpoint, key, {}

    def perform(self, fields):
        step = Step(**fields)
        secret = step.credential or self.key
        self.link = f"dbs/{step.database}/colls/{step.container}"
        if secret not in self.clients:
            credential = {self.link: secret} if secret.startswith("type=") else secret
            self.clients[secret] = CosmosClient(self.endpoint, credential)
        self.client = self.clients[secret]
        self.database = self.client.get_database_client(step.database)
        self.container = step.container and self.database.get_container_client(step.container)
        try:
            return {"value": getattr(self, re.sub("([A-Z])", r"_\1", step.do).lower())(step)}
        except exceptions.CosmosHttpResponseError as refusal:
            return {"status": refusal.status_code, "message": refusal.message}

    def create_database(self, step):
        self.client.create_database(step.database, offer_throughput=step.throughput)

    def create_container(self, step):
        self.database.create_container(
            step.container,
            PartitionKey(step.paths, kind="MultiHash")
            if step.paths[1:]
            else PartitionKey(step.paths[0]),
            default_ttl=step.ttl,
            unique_key_policy=step.unique and {"uniqueKeys": [{"paths": step.unique}]},
            offer_throughput=step.throughput,
            analytical_storage_ttl=-1,
        )

    def throughput(self, _):
        found = (self.container or self.database).get_throughput()
        most = found.auto_scale_max_throughput
        return {"autoscale": most} if most else {"manual": found.offer_throughput}

    def set_throughput(self, step):
        (self.container or self.database).replace_throughput(step.throughput)

    def create(self, step):
        return self.container.create_item(step.item, **step.options)

    def upsert(self, step):
        return self.container.upsert_item(step.item, **step.options)

    def replace(self, step):
        return self.container.replace_item(step.id, step.item, **step.options)

    def read(self, step):
        return self.container.read_item(step.id, step.key)

    def delete(self, step):
        self.container.delete_item(step.id, step.key, **step.options)

    def delete_partition(self, step):
        self.container.delete_all_items_by_partition_key(step.key)

    def patch(self, step):
        return self.container.patch_item(
            step.id, step.key, step.operations, filter_predicate=step.condition
        )

    def batch(self, step):
        def convert(operation):
            body = operation.get("resourceBody", {})
            arguments = operation.get("id"), body.get("operations", body)
            return operation["operationType"].lower(), tuple(filter(None, arguments))

        try:
            results = self.container.execute_item_batch(
                list(map(convert, step.operations)), step.key
            )
        except exceptions.CosmosBatchOperationError as failure:
            results = failure.operation_responses
        return [each["statusCode"] for each in results]

    def read_many(self, step):
        return [each["id"] for each in self.container.read_items(list(map(tuple, step.items)))]

    def query(self, step):
        scope = {"partition_key": step.key} if step.key else {"enable_cross_partition_query": True}

        def start():
            return self.container.query_items(
                step.text, parameters=step.parameters, max_item_count=step.pageSize, **scope
            )

        if not step.resume:
            return list(start())
        rows, token = [], None
        while True:
            pages = start().by_page(token)
            rows += next(pages, [])
            if not (token := pages.continuation_token):
                return rows

    def ranges(self, _):
        return len(list(self.container.read_feed_ranges()))

    def query_each_range(self, step):
        ranges = self.container.read_feed_ranges()
        return [
            row for each in ranges for row in self.container.query_items(step.text, feed_range=each)
        ]

    def conflicts(self, _):
        return list(self.container.list_conflicts())

    def define_procedure(self, step):
        self.container.scripts.create_stored_procedure({"id": step.id, "body": step.text})

    def define_function(self, step):
        self.container.scripts.create_user_defined_function({"id": step.id, "body": step.text})

    def define_trigger(self, step):
        self.container.scripts.create_trigger(
            {"id": step.id, "body": step.text, "triggerType": "Pre", "triggerOperation": "All"}
        )

    def execute(self, step):
        return self.container.scripts.execute_stored_procedure(
            step.id, partition_key=step.key, params=step.arguments
        )

    def permit(self, step):
        permission = {"id": "p", "permissionMode": step.mode, "resource": self.link}
        permission["resourcePartitionKey"] = step.key and [step.key]
        user = self.database.create_user({"id": step.user})
        user.create_permission(permission)
        return user.get_permission("p").properties["_token"]

    def delete_user(self, step):
        self.database.delete_user(step.user)
