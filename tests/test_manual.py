"""Runs the manual's examples as they are printed, each page on a server of its own."""

import json
import os
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar

import duckdb
import pyarrow
import pyarrow.parquet
import pytest
from azure.cosmos import CosmosClient, PartitionKey
from harness import BINARY, TESTS, Server
from mongo_harness import mongo_client

pytestmark = pytest.mark.slow

PAGES = sorted((TESTS.parent / "docs").glob("*.md"))
# Examples that need more than a running server. Other tests do what they show.
NOT_RUN = re.compile(
    r"parallax serve|^make |^npm |build-asan|useradd|docker|spark|%%sql|saveAsTable|reports\.dbo"
    r"|\.(write|writeStream)\.|mongodb://reader|\./handler",
    re.MULTILINE,
)
ORDER = {
    "customer": {"email": "ada@example.com"},
    "address": {"city": "Oslo"},
    "items": [{"sku": "a", "qty": 1}],
    "lines": [{"sku": "a", "quantity": 3}],
    "tags": ["new"],
    "total": 120.5,
} | dict.fromkeys(("city", "region", "country", "channel", "status", "email"), "web")
READING = {"deviceId": 1, "device": {"model": "X"}, "temperature": 1.5, "at": "2030-03-01T00:00Z"}
SCRIPT_START = """
import { CosmosClient } from "@azure/cosmos";
import { MongoClient } from "mongodb";
const { ENDPOINT: endpoint, KEY: key, MONGO } = process.env;
const { databases } = new CosmosClient({ endpoint, key });
const { database } = await databases.createIfNotExists({ id: "shop" });
const container = database.container("orders");
const { container: subscriptions } = await database.containers.createIfNotExists({
  id: "subscriptions", partitionKey: "/userId" });
const mongo = new MongoClient(MONGO).db("shop");
const db = { runCommand: (command) => mongo.command(command), orders: mongo.collection("orders") };
"""


def examples_of(page):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [
        (language, text)
        for language, text in found
        if language in Reader.RUNNERS
        and not NOT_RUN.search(text)
        and (language != "json" or re.match(r'{\s*"kind"', text))
    ]


class Reader:
    """Someone who follows a page, with the data and the names that it takes for granted."""

    def __init__(self, server, cosmos_account, endpoint):
        self.server = server
        self.environment = server.environment | {
            "PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}",
            "KEY": server.key,
            "ENDPOINT": server.endpoint,
            "MONGO": server.mongo_connection_string,
        }
        self.names = {"key": server.key, "endpoint": server.endpoint, "since": 0}
        self.own_words = {
            "https://ACCOUNT.documents.azure.com": cosmos_account.endpoint,
            "READ-ONLY-KEY": cosmos_account.read_only_key,
            "mongodb://parallax:KEY@127.0.0.1:10255/": server.mongo_connection_string,
            "http://127.0.0.1:8081": server.endpoint,
            "http://127.0.0.1:7071": endpoint.url,
            "=KEY'": f"={server.key}'",
            "'KEY'": f"'{server.key}'",
        }

    def follow(self, language, text):
        for placeholder, value in self.own_words.items():
            text = text.replace(placeholder, value)
        self.RUNNERS[language](self, text)

    def start(self, *command, folder=None):
        done = subprocess.run(
            command,
            cwd=folder or self.server.folder,
            env=self.environment,
            input="print 1",  # For a shell. T-SQL and KQL both take it.
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"

    def run_shell(self, text):
        self.start("bash", "-euo", "pipefail", "-c", text)

    def run_sql(self, text):
        if "QUALIFY" in text:
            duckdb.sql(text.replace("'shop/", f"'{self.server.data}/copies/shop/")).fetchall()
        elif " FROM c\n" in text:
            near = [{"name": "@near", "value": [1, 0]}]
            list(self.names["orders"].query_items(text, near, enable_cross_partition_query=True))
        else:
            self.start("parallax", "sql", "-d", "shop", "--", text)

    def run_kql(self, text):
        self.start("parallax", "kql", "-d", "shop", text)

    def run_python(self, text):
        exec(text, self.names)

    def run_javascript(self, text):
        awaited = re.sub(r"^db\.", "await db.", text, flags=re.MULTILINE)
        program = f"{SCRIPT_START}{awaited}\nprocess.exit();"
        self.start("node", "--input-type=module", "--eval", program, folder=TESTS)

    def apply_job(self, text):
        (self.server.folder / f"{json.loads(text)['name']}.json").write_text(text)
        self.start("parallax", "apply", f"{json.loads(text)['name']}.json")

    RUNNERS: ClassVar = {
        "sh": run_shell,
        "sql": run_sql,
        "kql": run_kql,
        "python": run_python,
        "js": run_javascript,
        "json": apply_job,
    }


def load_samples(server):
    server.load(
        "shop", "orders", [ORDER | {"id": "1", "code": 1}, ORDER | {"id": "2", "code": "a"}]
    )
    for database, container in (("iot", "readings"), ("shop", "readings"), ("ops", "log")):
        server.load(database, container, [READING | {"id": "1", "tenant": "a"}])


def connect(reader):
    client = CosmosClient(reader.server.endpoint, reader.server.key)
    shop = client.get_database_client("shop")
    reader.names |= {
        "CosmosClient": CosmosClient,
        "PartitionKey": PartitionKey,
        "client": client,
        "database": client.create_database("other"),
        "orders": shop.get_container_client("orders"),
    }


def make_versions(reader):
    for number in range(13):
        reader.server.load("shop", "orders", [ORDER | {"id": f"v{number}"}])
        flushed = reader.server.flush("shop", "orders")
    reader.own_words["/home/ada/parallax-data/lake/containers/shop.orders.4"] = flushed["location"]
    [[now]] = reader.server.sql("shop", "SELECT SYSUTCDATETIME()")
    reader.own_words["2030-01-31T12:00:00.250"] = now
    # A purge of this one would end the time travel that comes after it.
    reader.server.load("shop", "others", [ORDER | {"id": "1"}])
    reader.own_words["purge shop/orders"] = "purge shop/others"


def make_first_backup(reader):
    reader.run_shell("parallax backup backups")
    reader.own_words["2030-01-31T11:59:00Z"] = datetime.now(UTC).isoformat(timespec="milliseconds")


def make_sales_files(reader):
    sales = reader.server.data / "files/sales"
    (sales / "year=2030").mkdir(parents=True)
    table = pyarrow.table({"city": ["Oslo"], "total": [1.5]})
    pyarrow.parquet.write_table(table, sales / "year=2030/a.parquet")
    (sales / "a.jsonl").write_text('{"id": "1"}\n')
    identity = "IDENTITY = 'SHARED ACCESS SIGNATURE'"
    reader.follow("sql", f"CREATE CREDENTIAL name WITH {identity}, SECRET = 'KEY'")


def make_stock(reader):
    stock = reader.names["database"].create_container("orders", PartitionKey("/customer"))
    stock.create_item({"id": "order-1", "customer": "ada", "stock": 1})
    reader.names["container"] = stock


def shell(text):
    return lambda reader: reader.run_shell(text)


def connect_to_mongo(reader):
    reader.names["shop"] = mongo_client(reader.server).shop


WITH_NO_SAMPLES = {"cosmos", "import", "links", "mongodb", "mongodb-analytics", "mongodb-queries"}
SET_UP = {
    "access": lambda reader: reader.own_words.update(
        {"regenerate primary": "regenerate secondary"}
    ),
    "analytical-store": make_versions,
    "backup": make_first_backup,
    "import": shell("""echo '{"id": "1", "customer": "a"}' > orders.jsonl
        printf 'id,price\\n1,2\\n' > 2024.csv; gzip < 2024.csv > 2025.csv.gz
        echo '[{"id": "2", "customer": "a"}]' | gzip > export.json.gz"""),
    "kql-tables": shell("""echo '.create table Orders (id: string, updated: datetime)' > setup.kql
        echo '{"id": "1"}' | parallax import travel/checkins
        parallax kql -d travel '.create table Checkins (id: string)'
        parallax kql -d travel ".create table Checkins ingestion json mapping 'FromDocuments'
          '[{\\"Column\\": \\"id\\", \\"Path\\": \\"$.id\\"}]'" """),
    "mongodb-queries": connect_to_mongo,
    "schema": shell("""echo '{"address": {"zip": 1}, "tags": [1]}' | parallax import shop/people
        parallax lake representation shop/people full-fidelity"""),
    "sql-files": make_sales_files,
    "sql-shell": shell("echo 'SELECT 1' | tee setup.sql report.sql > big.sql"),
    "transactions": make_stock,
}


@pytest.fixture(scope="module")
def cosmos_account(server):
    load_samples(server)
    return server


@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=lambda page: page.stem)
def test_the_examples_run(page, cosmos_account, endpoint, tmp_path):
    with Server(tmp_path) as server:
        reader = Reader(server, cosmos_account, endpoint)
        if page.stem not in WITH_NO_SAMPLES:
            load_samples(server)
            connect(reader)
        if page.stem in SET_UP:
            SET_UP[page.stem](reader)
        for language, text in examples_of(page):
            reader.follow(language, text)


def test_each_command_and_option_that_is_named_exists(server):
    text = "".join(page.read_text() for page in [*PAGES, TESTS.parent / "README.md"])
    named = set(re.findall(r"(?:^|`|\$ |bin/)parallax ([a-z][^`\n#|]*)", text, re.MULTILINE))
    assert len(named) > 50
    for line in named:
        command = line.split()[: 2 if line.startswith(("job", "lake", "backups")) else 1]
        shown = server.run(*command, "--help").stdout
        assert f"parallax {command[0]}" in shown and command[-1] in shown, line
        for option in re.findall(r"(?<![\w-])--?[a-z][a-z-]*", line):
            assert re.search(rf"{option}\b", shown), line
