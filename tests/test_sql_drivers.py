"""SQL Server's drivers, unmodified: each connects, reads the catalog and passes parameters."""

import ctypes
import datetime
import importlib
import json
import os
import site
import subprocess
import urllib.parse
from decimal import Decimal

import pytest
from harness import TESTS
from java_harness import trusting_command

pytestmark = pytest.mark.slow

DEPS = TESTS.parent / ".deps"
CLIENTS = DEPS / "sql-clients"
LONG_TEXT = "naïve 語 😀 " * 2000
NOTES = [["1", LONG_TEXT], ["2", "é"]]
TABLES = [["orders", "TABLE"], ["wide", "TABLE"], ["totals", "VIEW"]]


@pytest.fixture(scope="module", autouse=True)
def shop(server):
    orders = [(9.5, LONG_TEXT), (20, "é"), (31.25, None)]
    server.load(
        "shop",
        "orders",
        [{"id": str(n), "total": total, "note": note} for n, (total, note) in enumerate(orders, 1)],
    )
    server.load("shop", "wide", [{"id": "1"} | {f"p{n}": n for n in range(496)}])
    server.sql(
        "shop",
        "CREATE VIEW totals AS SELECT id, CAST(total AS decimal(9, 2)) AS total, "
        "CAST('2024-02-29' AS date) AS day FROM orders",
    )


def load(module):
    """Imports from the environment that only these tests need."""
    site.addsitedir(next(DEPS.glob("drivers-python/lib/*/site-packages")))
    for library in ("libodbc.so.2", "libodbcinst.so.2", "libgssapi_krb5.so.2"):
        ctypes.CDLL(CLIENTS / "lib" / library)  # The wheels expect the system to have these.
    return importlib.import_module(module)


def odbc_string(server, options):
    login = f"UID=parallax;PWD={{{server.key}}}"
    return f"Server=127.0.0.1,{server.sql_port};Database=shop;{login};{options}"


def freetds_string(server, encryption="require"):
    driver = f"Driver={CLIENTS}/lib/libtdsodbc.so;ClientCharset=UTF-8"
    return odbc_string(server, f"{driver};Encryption={encryption}")


def listed(rows):
    return [list(row) for row in rows]


def check_odbc(connection):
    cursor = connection.cursor()
    assert [[row[2], row[3]] for row in cursor.tables(schema="dbo").fetchall()] == TABLES
    columns = [[row[3], row[5]] for row in cursor.columns(table="totals").fetchall()]
    assert columns == [["id", "varchar"], ["total", "decimal"], ["day", "date"]]
    assert cursor.getTypeInfo(-5).fetchall()[0][0] == "bigint"
    assert cursor.primaryKeys("orders").fetchall() == []
    assert cursor.foreignKeys("orders").fetchall() == []
    assert cursor.statistics("orders").fetchall() == []
    assert cursor.rowIdColumns("orders").fetchall() == []
    assert cursor.procedures().fetchall() == []
    for most, notes in ((0, []), (25, NOTES)):
        cursor.execute("SELECT id, note FROM orders WHERE total < ? ORDER BY id", most)
        assert listed(cursor.fetchall()) == notes
    at = datetime.datetime(2024, 2, 29, 23, 59, 59, 123456)
    values = [LONG_TEXT, b"\0\xff", True, -(2**62), 1.5, Decimal("-1.25"), at, at.date(), None]
    assert listed(cursor.execute(f"SELECT {', '.join('?' * len(values))}", *values)) == [values]
    connection.commit()
    with pytest.raises(Exception, match="nothing"):
        cursor.execute("SELECT * FROM nothing")
    connection.close()


@pytest.mark.parametrize("encryption", ["off", "request", "require"])
def test_freetds_odbc(server, encryption):
    check_odbc(load("pyodbc").connect(freetds_string(server, encryption)))


@pytest.mark.parametrize("encrypt", ["no", "yes", "strict"])  # With no, only the login is.
def test_microsoft_odbc(server, encrypt):
    trust = "TrustServerCertificate=yes"
    if encrypt == "strict":
        trust = f"ServerCertificate={server.data / 'certificate.pem'}"
    check_odbc(load("mssql_python").connect(odbc_string(server, f"Encrypt={encrypt};{trust}")))


@pytest.mark.parametrize("driver", ["FreeTDS", "Microsoft"])
def test_mars_is_refused_by_name(server, driver):
    pyodbc, address = load("pyodbc"), freetds_string(server)
    if driver == "Microsoft":
        library = next(DEPS.glob("drivers-python/**/debian_ubuntu/x86_64/lib/libmsodbcsql*"))
        address = odbc_string(server, f"Driver={library};Encrypt=no")
    with pytest.raises(pyodbc.Error, match=r"MARS .* is not supported"):
        pyodbc.connect(f"{address};MARS_Connection=Yes")


def test_freetds_shell(server):
    command = [CLIENTS / "bin/tsql", "-H", "127.0.0.1", "-p", str(server.sql_port), "-o", "fhq"]
    done = subprocess.run(
        [*command, "-U", "parallax", "-P", server.key, "-D", "shop", "-J", "UTF-8"],
        input="SELECT note, total FROM orders WHERE id = '2'\nGO\n",
        capture_output=True,
        text=True,
        timeout=30,
    )
    assert done.stdout.split() == ["é", "20"], done.stderr


@pytest.mark.parametrize("driver", ["pymssql", "pyodbc"])
def test_pandas_through_sqlalchemy(server, driver):
    pandas, sqlalchemy = load("pandas"), load("sqlalchemy")
    if driver == "pymssql":
        address = f"parallax:{urllib.parse.quote_plus(server.key)}@127.0.0.1:{server.sql_port}/shop"
    else:
        address = f"/?odbc_connect={urllib.parse.quote_plus(freetds_string(server))}"
    engine = sqlalchemy.create_engine(f"mssql+{driver}://{address}")
    catalog = sqlalchemy.inspect(engine)
    assert catalog.get_table_names() == ["orders", "wide"]
    assert catalog.get_view_names() == ["totals"]
    assert "FROM orders" in catalog.get_view_definition("totals")
    types = [type(column["type"]).__name__ for column in catalog.get_columns("totals")]
    assert types == ["VARCHAR", "DECIMAL", "DATE"]

    frame = pandas.read_sql_table("orders", engine).sort_values("id")
    assert frame["total"].tolist() == [9.5, 20, 31.25]
    orders = sqlalchemy.Table("orders", sqlalchemy.MetaData(), autoload_with=engine).c
    query = sqlalchemy.select(orders.id, orders.note).where(orders.total < 25).order_by(orders.id)
    assert pandas.read_sql(query.limit(5), engine).values.tolist() == NOTES
    by_note = sqlalchemy.text("SELECT id FROM orders WHERE note = :note")
    assert pandas.read_sql(by_note, engine, params={"note": "é"}).values.tolist() == [["2"]]
    engine.dispose()


def output_of(command):
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    done = subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=True, timeout=120)
    return json.loads(done.stdout)


def test_jdbc(server, tmp_path):
    url = f"jdbc:sqlserver://localhost:{server.sql_port};databaseName=shop;user=parallax;"
    url += f"password={{{server.key}}};"
    urls = [
        f"{url}encrypt=strict;serverCertificate={server.data / 'certificate.pem'}",
        url + "encrypt=false;sendStringParametersAsUnicode=false",
    ]
    wanted = {
        "user": "parallax",
        "catalogs": [["master"], ["shop"]],
        "schemas": [["dbo"]],
        "tables": TABLES,
        "columns": [
            ["id", "12", "2147483647", None],
            ["total", "3", "9", "2"],
            ["day", "91", "10", "0"],
        ],
        "wideColumns": 500,
        "types": 25,
        "none": [],
        "described": "note",
        "notes": NOTES,
        "echo": [
            [
                "é語",
                "-1234567890123456789012345678.9012345678",
                "2024-02-29",
                "2024-02-29 23:00:00.1234567 +05:30",
            ]
        ],
        "count": 3,
        "errors": ["HY008", "208", "40515"],
    }
    assert output_of([*trusting_command("JdbcClient", server, tmp_path), *urls]) == [wanted] * 2


@pytest.mark.parametrize("encrypt", ["false", "true", "strict"])
def test_go(server, encrypt):
    options = f"database=shop;encrypt={encrypt};certificate={server.data / 'certificate.pem'}"
    address = f"server=localhost;port={server.sql_port};user id=parallax;password={server.key}"
    assert output_of([DEPS / "go-client", f"{address};{options}"]) == {
        "tables": [["orders"], ["totals"], ["wide"]],
        "columns": [["id"], ["total"], ["day"]],
        "notes": NOTES,
        "echo": [["é語", "2024-02-29T23:00:00.1234567+05:30", True, 1.5, None]],
        "count": 4,
        "cancelled": True,
        "error": 208,
    }
