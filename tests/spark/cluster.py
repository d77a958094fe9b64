"""Spark on loopback, with the examples' settings: a master and two executors, as processes."""

import sys
from dataclasses import dataclass
from pathlib import Path

from harness import BINARY, TESTS

DEPS = TESTS.parent / ".deps"
EXAMPLES = TESTS.parent / "examples"
CONNECTOR = Path(BINARY).parent.parent / "spark"
PYTHON = DEPS / "spark-python/bin/python"
PACKAGES = DEPS / f"spark-python/lib/python3.{sys.version_info.minor}/site-packages"


def environment(folder, settings):
    # Spark has its own, newer copies of the other libraries that Delta and S3A need.
    own = {jar.name.rpartition("-")[0] for jar in (PACKAGES / "pyspark/jars").iterdir()}
    extra = [
        jar for jar in (DEPS / "spark-jars").iterdir() if jar.name.rpartition("-")[0] not in own
    ]
    settings = settings | {"spark.ui.enabled": "false", "spark.log.level": "ERROR"}
    for role in ("driver", "executor"):
        settings[f"spark.{role}.extraClassPath"] = ":".join(map(str, extra))
        settings[f"spark.{role}.extraJavaOptions"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    lines = "".join(f"{name} {value}\n" for name, value in settings.items())
    defaults = (EXAMPLES / "spark/spark-defaults.conf").read_text()
    (folder / "spark-defaults.conf").write_text(defaults + lines)
    return {
        "JAVA_HOME": str(DEPS / "java/lib/jvm"),
        "PYSPARK_PYTHON": str(PYTHON),
        "SPARK_CONF_DIR": str(folder),
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.13",
    }


def s3_settings(objects):
    options = objects.reader_options
    return {
        "fs.s3a.endpoint": options["AWS_ENDPOINT_URL"],
        "fs.s3a.endpoint.region": options["AWS_REGION"],
        "fs.s3a.path.style.access": "true",
        "fs.s3a.access.key": options["AWS_ACCESS_KEY_ID"],
        "fs.s3a.secret.key": options["AWS_SECRET_ACCESS_KEY"],
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }


def plain(value):
    if hasattr(value, "asDict"):
        return value.asDict(recursive=True)
    return [plain(each) for each in value] if isinstance(value, list) else value


def rows(frame):
    return [plain(list(row)) for row in frame.collect()]


def pieces_read(frame):
    """From files and from the server, by a frame that has been collected and has no shuffle."""
    metrics = frame._jdf.queryExecution().executedPlan().collectLeaves().head().metrics()
    return tuple(metrics.apply(f"piecesFrom{source}").value() for source in ("Files", "Server"))


@dataclass
class Container:
    """Options are given without their "spark.cosmos."."""

    spark: object
    server: object
    database: str
    name: str

    def options(self, given):
        named = {"spark.synapse.linkedService": self.database, "spark.cosmos.container": self.name}
        return named | {
            name if name.startswith("spark.") else f"spark.cosmos.{name}": value
            for name, value in dict(given).items()
        }

    def read(self, form, options=(), schema=None):
        return self.spark.read.load(format=f"cosmos.{form}", schema=schema, **self.options(options))

    def stream(self, form, options=(), schema=None):
        reader = self.spark.readStream
        return reader.load(format=f"cosmos.{form}", schema=schema, **self.options(options))

    def write(self, frame, options=(), mode="append"):
        frame = self.spark.sql(frame) if isinstance(frame, str) else frame
        frame.write.save(format="cosmos.oltp", mode=mode, **self.options(options))

    def create(self, key="/id", **settings):
        self.server.cosmos("POST", "/dbs", {"id": self.database})
        body = {"id": self.name, "partitionKey": {"paths": [key], "kind": "Hash"}} | settings
        assert self.server.cosmos("POST", f"/dbs/{self.database}/colls", body).status == 201

    @property
    def path(self):
        return f"/dbs/{self.database}/colls/{self.name}"

    def load(self, *documents):
        self.server.load(self.database, self.name, documents)

    def delete(self, name):
        assert (
            self.server.cosmos("DELETE", f"{self.path}/docs/{name}", partition=[name]).status == 204
        )

    def documents(self):
        """By id, and without system properties."""
        reply = self.server.cosmos(
            "GET", f"{self.path}/docs", headers={"x-ms-max-item-count": "5000"}
        )
        return {
            each.pop("id"): {name: value for name, value in each.items() if name[0] != "_"}
            for each in reply.json["Documents"]
        }
