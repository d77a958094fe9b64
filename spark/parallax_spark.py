"""Gives a notebook what Synapse's has: `spark`, `sc`, `display()` and `%%sql`.

    from parallax_spark import display, spark

The server is the one that PARALLAX_ENDPOINT and PARALLAX_KEY name, or else the one that runs on
this machine. Each of its databases is a linked service of the same name.
"""

import fcntl
import html
import json
import os
import re
import ssl
import sys
import urllib.error
import urllib.request
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pyspark import SparkConf, SparkContext
from pyspark.sql import DataFrame, Row, SparkSession

__all__ = ["display", "link", "sc", "spark"]

_JAR = Path(__file__).with_name("parallax-spark.jar")
_SHOWN_ROWS = 1000
_SQL_TOKEN = r"""(?s)'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|--[^\n]*|/\*.*?\*/|."""


@dataclass(frozen=True, repr=False)
class _Server:
    endpoint: str
    key: str
    certificate: str | None

    def connection_string(self) -> str:
        return f"AccountEndpoint={self.endpoint};AccountKey={self.key}"

    def with_account_key(self) -> "_Server":
        """The key in a server's entry signs no Cosmos request, and ends when the server stops."""
        return replace(self, key=self.fetch("keys", "primary"))

    def fetch(self, route: str, field: str) -> str:
        url = f"{self.endpoint.rstrip('/')}/api/{route}"
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {self.key}"})
        trust = ssl.create_default_context(cafile=self.certificate)
        # Like the jar, it sends the key through no proxy that the environment names.
        direct = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )
        try:
            with direct.open(request, timeout=60) as reply:
                return str(json.load(reply)[field])
        except urllib.error.URLError as error:
            raise ConnectionError(f"cannot use Parallax at {self.endpoint}: {error}") from None


def _read_if_running(entry: Path) -> _Server | None:
    """A server holds a lock on its entry for as long as it lives."""
    with entry.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            found = json.load(file)
            return _Server(found["endpoint"], found["key"], found["certificate"])
    return None


def _find_server() -> _Server:
    endpoint, key = os.environ.get("PARALLAX_ENDPOINT"), os.environ.get("PARALLAX_KEY")
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    running = [
        server
        for server in map(_read_if_running, state.glob("parallax/*.json"))
        if server
        and (not endpoint or urlsplit(endpoint).netloc == urlsplit(server.endpoint).netloc)
    ]
    if len(running) == 1:
        [local] = running
        found = _Server(endpoint or local.endpoint, key or local.key, local.certificate)
        return found if key else found.with_account_key()
    if endpoint and key:
        return _Server(endpoint, key, None)
    raise ConnectionError(
        f"found {len(running)} servers running here: set PARALLAX_ENDPOINT and PARALLAX_KEY"
    )


def _as_hadoop_sees_it(folder: str, context: SparkContext) -> str | None:
    if folder.startswith("/"):
        return f"file:{folder}" if os.access(Path(folder).parent, os.W_OK) else None
    has_s3 = any(name.startswith("spark.hadoop.fs.s3a.") for name, _ in context.getConf().getAll())
    return folder.replace("s3", "s3a", 1) if has_s3 and folder.startswith("s3:") else None


def _start(server: _Server) -> SparkSession:
    folder = server.fetch("spark/catalog", "warehouse")
    context = SparkContext.getOrCreate(SparkConf().set("spark.jars", str(_JAR)))
    builder = SparkSession.builder
    warehouse = _as_hadoop_sees_it(folder, context)
    if warehouse and not context.getConf().contains("spark.sql.warehouse.dir"):
        builder = builder.config("spark.sql.warehouse.dir", warehouse)
    session = builder.getOrCreate()
    # Only now, since a setting given at the start is on the JVM's command line for all to see.
    if server.certificate:
        session.conf.set("spark.parallax.certificate", server.certificate)
    session.conf.set("spark.parallax.account", server.connection_string())
    session.sql("SHOW DATABASES")  # The first query loads the lake databases.
    return session


def link(name: str, database: str) -> None:
    """Makes the linked service that a notebook names stand for one of the server's databases."""
    text = f"{_server.connection_string()};Database={database}"
    spark.conf.set(f"spark.parallax.linkedService.{name}", text)


def _plain(value: object) -> object:
    if isinstance(value, Row):
        value = dict(zip(value.__fields__, value, strict=True))
    if isinstance(value, dict):
        return {str(name): _plain(member) for name, member in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value


def _cell(value: object) -> str:
    if value is None:
        return "null"
    if isinstance(value, Row | dict | list):
        return json.dumps(_plain(value), default=str, ensure_ascii=False)
    return str(value)


class _Table:
    """The first rows of a DataFrame, as text and as HTML."""

    def __init__(self, frame: DataFrame) -> None:
        rows = frame.take(_SHOWN_ROWS + 1)
        self._lines = [frame.columns, *(list(map(_cell, row)) for row in rows[:_SHOWN_ROWS])]
        count = "1 row" if len(rows) == 1 else f"{len(rows)} rows"
        self._footer = f"the first {_SHOWN_ROWS} rows" if len(rows) > _SHOWN_ROWS else count

    def __repr__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self._lines, strict=True)]
        lines = [self._lines[0], ["-" * width for width in widths], *self._lines[1:]]
        text = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([*text, f"({self._footer})"])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        body = "".join(row("td", line) for line in self._lines[1:])
        # The classes keep Jupyter from taking the text between dollar signs for mathematics.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><thead>{row("th", self._lines[0])}'
            f"</thead><tbody>{body}</tbody></table><p>({self._footer})</p>"
        )


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def display(value: object) -> None:
    """Shows a DataFrame as a table, and anything else as usual."""
    shown = _Table(value) if isinstance(value, DataFrame) else value
    if _shell():
        sys.modules["IPython.display"].display(shown)
    else:
        print(shown)


def _statements(script: str) -> list[str]:
    """Splits at the semicolons that are outside quotes and comments."""
    statements, has_code = [""], False
    for token in re.findall(_SQL_TOKEN, script):
        if token != ";":
            statements[-1] += token
            has_code |= not token.isspace() and not token.startswith(("--", "/*"))
        elif has_code:
            statements.append("")
            has_code = False
    return statements if has_code else statements[:-1]


def _sql_cell(_line: str, cell: str) -> None:
    for statement in _statements(cell):
        if (result := spark.sql(statement)).columns:
            display(result)


def _python_cell(_line: str, cell: str) -> None:
    _shell().run_cell(cell).raise_error()


_server = _find_server()
spark = _start(_server)
sc = spark.sparkContext
if _shell():
    _shell().register_magic_function(_sql_cell, "cell", "sql")
    _shell().register_magic_function(_python_cell, "cell", "pyspark")
