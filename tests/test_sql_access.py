"""Logins and permissions, as an analyst's own driver meets them."""

import contextlib
import signal

import pymssql
import pytest
from harness import Server
from tds_client import LOGIN, Client, error_of, login_message

PASSWORD = "correct horse"

# What the analyst must never be told, from the name of a container to a value in it.
HIDDEN = ("payroll", "salary", "Zebedee", "vault", "hush")

SET_UP = f"""
CREATE LOGIN ada WITH PASSWORD = '{PASSWORD}'
CREATE USER ada FOR LOGIN ada
CREATE VIEW juniors AS SELECT id, name FROM payroll WHERE salary < 50
CREATE VIEW broken AS SELECT CAST(name AS int) AS n FROM payroll
CREATE VIEW payroll_gone AS SELECT 1 AS n
CREATE VIEW orphan AS SELECT n FROM payroll_gone
DROP VIEW payroll_gone
CREATE SCHEMA vault
CREATE VIEW vault.everyone AS SELECT * FROM payroll
CREATE CREDENTIAL vault_key WITH IDENTITY = 'SHARED ACCESS SIGNATURE', SECRET = 'hush'
GRANT SELECT ON orders TO ada
GRANT SELECT ON OBJECT::dbo.juniors TO ada
GRANT SELECT ON broken TO ada
GRANT SELECT ON orphan TO ada
DENY SELECT ON payroll TO ada
"""


def load(server):
    server.load("shop", "orders", [{"id": "a"}])
    staff = [{"id": "1", "name": "Bo", "salary": 10}, {"id": "2", "name": "Zebedee", "salary": 99}]
    server.load("shop", "payroll", staff)
    server.load("vault", "payroll", staff)


@pytest.fixture(scope="module", autouse=True)
def shop(server):
    load(server)
    server.flush("shop", "payroll")
    server.sql("shop", SET_UP)


class Login:
    def __init__(self, server, user="ada", password=PASSWORD, database="shop"):
        self.connection = pymssql.connect(
            "127.0.0.1", user, password, database, port=server.sql_port, autocommit=True
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()

    def ask(self, query):
        """The rows of the first result, or else the number and the text of the error."""
        try:
            with self.connection.cursor() as cursor:
                cursor.execute(query)
                return [list(row) for row in cursor] if cursor.description else []
        except pymssql.Error as error:
            return error.args[0], str(error.args[1:])

    def may_read(self, table):
        answer = self.ask(f"SELECT COUNT(*) FROM {table}")
        assert isinstance(answer, list) or answer[0] in (208, 911), answer
        return isinstance(answer, list)


@pytest.fixture(scope="module")
def ada(server, shop):
    with Login(server) as login:
        yield login


def refusal(server, user="ada", password=PASSWORD):
    with contextlib.closing(Client(server)) as client:
        client.greet()
        return error_of(client.ask(LOGIN, login_message(user, password, "shop")))[0]


def test_an_analyst_reads_what_was_granted(ada):
    assert ada.ask("SELECT id FROM orders") == [["a"]]
    assert ada.ask("SELECT * FROM juniors") == [["1", "Bo"]]
    assert ada.ask("SELECT SUSER_SNAME(), USER_NAME(), IS_MEMBER('db_owner')") == [
        ["ada", "ada", 0]
    ]
    tables = ada.ask("SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES ORDER BY 1")
    assert tables == [["broken"], ["juniors"], ["orders"], ["orphan"]]


ATTEMPTS = [
    "SELECT * FROM {table}",
    "SELECT * FROM SHOP.dbo.[{table}]",
    "SELECT * FROM {other}..{table}",
    "SELECT * FROM {other}.everyone",
    "SELECT * FROM orders WHERE EXISTS (SELECT * FROM {table})",
    "WITH unused AS (SELECT * FROM {table}) SELECT 1",
    "SELECT * FROM {table} OPTION (FOR VERSION AS OF 0)",
    "SELECT * FROM {table} OPTION (FOR TIMESTAMP AS OF '2001-01-01')",
    "EXPLAIN SELECT * FROM {table}",
    "EXEC ('SELECT * FROM {table}')",
    "EXEC {other}.sys.sp_executesql N'SELECT * FROM {table}'",
    "EXEC ('SET FMTONLY ON SELECT * FROM {table}')",
    "EXEC sp_describe_first_result_set N'SELECT * FROM {table}'",
    "EXEC sp_describe_undeclared_parameters N'SELECT * FROM {table} WHERE id = @id'",
    "DECLARE @h int EXEC sp_prepare @h OUT, NULL, N'SELECT * FROM {table}', 1 EXEC sp_execute @h",
    "DECLARE @t TABLE (s varchar(9) DEFAULT (SELECT MAX(id) FROM {table}), n int) "
    "INSERT @t (n) VALUES (1)",
    "BEGIN TRY EXEC ('SELECT * FROM {table}') END TRY BEGIN CATCH SELECT ERROR_MESSAGE() END CATCH",
    "SELECT * FROM OPENROWSET('CosmosDB', 'Account=a;Database=shop', {table}) r",
    "SELECT * FROM OPENROWSET('CosmosDB', 'Account=a;Database={other};Key=AAAA', {table}) r",
    "SELECT * FROM OPENROWSET(PROVIDER = 'CosmosDB', CONNECTION = 'Account=a;Database=shop', "
    "OBJECT = '{table}', SERVER_CREDENTIAL = '{other}_key') r",
    "SELECT {table}.salary FROM juniors",
    "USE {other}",
    "SELECT OBJECT_ID('{table}'), OBJECT_ID('{other}..{table}')",
    "SELECT DB_ID('{other}'), SCHEMA_ID('{other}')",
    "SELECT HAS_DBACCESS('{other}'), COL_LENGTH('{table}', 'salary')",
    "SELECT HAS_PERMS_BY_NAME('{table}', 'OBJECT', 'SELECT')",
    "SELECT * FROM {other}.sys.tables",
    "EXEC sp_columns '{table}'",
    "CREATE VIEW mine AS SELECT * FROM {table}",
    "CREATE VIEW {table} AS SELECT 1 AS n",
    "GRANT SELECT ON {table} TO ada",
    "DROP DATABASE {other}",
    "INSERT INTO {table} VALUES (1)",
]


@pytest.mark.parametrize("attempt", ATTEMPTS, ids=range(len(ATTEMPTS)))
def test_what_was_not_granted_is_as_if_it_did_not_exist(ada, attempt):
    real = str(ada.ask(attempt.format(table="payroll", other="vault")))
    imaginary = str(ada.ask(attempt.format(table="nothing", other="never")))
    assert real.replace("payroll", "nothing").replace("vault", "never") == imaginary


@pytest.mark.parametrize(
    "attempt",
    [
        "SELECT * FROM broken",
        "SELECT * FROM broken ORDER BY 1 DESC",
        "SELECT * FROM orphan",
        "SELECT none FROM juniors",
        "SELECT CAST(name AS int) FROM juniors WHERE name > 'C'",
        "SELECT * FROM juniors OPTION (FOR VERSION AS OF 999)",
        "SELECT * FROM juniors OPTION (FOR TIMESTAMP AS OF '2001-01-01')",
        "SELECT * FROM juniors FOR JSON AUTO",
        "EXPLAIN SELECT * FROM juniors",
        "BEGIN TRY SELECT MAX(n) FROM broken END TRY BEGIN CATCH THROW END CATCH",
        "EXEC sp_describe_first_result_set N'SELECT * FROM juniors', NULL, 1",
        "EXEC sp_describe_first_result_set N'SELECT * FROM orphan'",
        "EXEC sp_helptext 'juniors'",
        "EXEC sp_tables",
        "EXEC sp_who",
        "SELECT OBJECT_DEFINITION(OBJECT_ID('juniors'))",
        "SELECT OBJECT_NAME(value, 1), DB_NAME(value), SCHEMA_NAME(value) "
        "FROM GENERATE_SERIES(0, 99)",
        "SELECT * FROM INFORMATION_SCHEMA.VIEWS",
        "SELECT * FROM INFORMATION_SCHEMA.COLUMNS",
        *(
            f"SELECT * FROM sys.{view}"
            for view in [
                "databases",
                "schemas",
                "all_objects",
                "all_columns",
                "sql_modules",
                "credentials",
                "database_permissions",
                "database_principals",
                "dm_exec_sessions",
            ]
        ),
    ],
)
def test_nothing_tells_of_what_is_under_a_view(ada, attempt):
    answer = ada.ask(attempt)
    assert isinstance(answer, list) or not attempt.startswith("SELECT * FROM sys."), answer
    assert not [word for word in HIDDEN if word in str(answer)]


@pytest.mark.parametrize("join", ["", "JOIN orders o ON o.id > p.id"])
def test_a_condition_never_meets_a_row_that_a_view_leaves_out(server, ada, join):
    view = f"SELECT p.name FROM payroll p {join} WHERE LEN(REVERSE(p.name)) + p.salary < 50"
    server.sql("shop", f"CREATE VIEW probed AS {view} GRANT SELECT ON probed TO ada")
    assert ada.ask("SELECT * FROM probed WHERE 1 / IIF(name = 'Zebedee', 0, 1) = 1") == [["Bo"]]
    server.sql("shop", "DROP VIEW probed")


CHANGES = [
    "CREATE DATABASE mine",
    "ALTER DATABASE CURRENT COLLATE Latin1_General_BIN2",
    "CREATE VIEW mine AS SELECT 1 AS n",
    "EXEC ('DROP VIEW juniors')",
    "CREATE LOGIN mine WITH PASSWORD = 'long enough'",
    "ALTER LOGIN ada WITH PASSWORD = 'long enough'",
    "CREATE EXTERNAL DATA SOURCE mine WITH (LOCATION = 'x')",
    "GRANT SELECT TO public",
    "ALTER ROLE db_datareader ADD MEMBER ada",
    "EXEC sp_addrolemember 'db_datareader', 'ada'",
    "KILL 51",
]


def test_only_the_account_key_changes_anything(server, ada):
    with Login(server, "parallax", server.read_only_key) as reader:
        assert reader.may_read("vault..payroll") and reader.may_read("vault.everyone")
        for change in CHANGES:
            assert (ada.ask(change)[0], reader.ask(change)[0]) == (262, 262), change
    headers = {"Authorization": f"Bearer {server.read_only_key}"}
    assert server.request("POST", "/api/sql", {"query": CHANGES[0]}, headers).status == 403


def test_each_change_of_permission_reaches_an_open_session(server):
    server.sql("shop", f"CREATE LOGIN bo WITH PASSWORD = '{PASSWORD}' CREATE USER b FROM LOGIN bo")
    steps = [
        ("CREATE ROLE clerks GRANT SELECT ON SCHEMA::dbo TO clerks", ""),
        ("ALTER ROLE clerks ADD MEMBER b", "orders payroll"),
        ("DENY SELECT ON payroll TO b", "orders"),
        ("GRANT SELECT ON DATABASE::shop TO b", "orders vault.everyone"),
        ("DENY SELECT ON SCHEMA::vault TO clerks", "orders"),
        ("ALTER ROLE clerks DROP MEMBER b REVOKE SELECT FROM b", ""),
        ("EXEC sp_addrolemember db_datareader, b", "orders vault.everyone"),
        ("REVOKE SELECT ON payroll FROM b", "orders payroll vault.everyone"),
        ("ALTER ROLE db_denydatareader ADD MEMBER b", ""),
        ("DROP USER b CREATE USER b FOR LOGIN bo DROP ROLE clerks", ""),
        ("GRANT SELECT ON orders TO public", "orders"),
        ("REVOKE SELECT ON orders FROM public", ""),
    ]
    with Login(server, "bo") as bo:
        prepare = "DECLARE @h int EXEC sp_prepare @h OUT, NULL, N'SELECT id FROM orders' SELECT @h"
        [[handle]] = bo.ask(prepare)
        for change, readable in steps:
            server.sql("shop", change)
            tables = ("orders", "payroll", "vault.everyone", "vault..payroll")
            assert " ".join(filter(bo.may_read, tables)) == readable, change
            assert (bo.ask(f"sp_execute {handle}") == [["a"]]) == ("orders" in readable), change
        server.sql("", "DROP LOGIN bo")
        assert isinstance(bo.ask("SELECT 1"), tuple)
    server.sql("", f"CREATE LOGIN bo WITH PASSWORD = '{PASSWORD}'")
    assert refusal(server, "bo") == 4060


def test_what_is_made_again_inherits_no_permission(server, ada):
    server.load("again", "c", [{"id": "a"}])
    set_up = "CREATE USER ada CREATE VIEW v AS SELECT id FROM c GRANT SELECT ON c TO ada"
    server.sql("again", f"{set_up} GRANT SELECT ON v TO ada ALTER VIEW v AS SELECT 1 AS n")
    with Login(server, database="again") as login:
        assert login.may_read("c") and login.may_read("v")
        assert server.cosmos("DELETE", "/dbs/again/colls/c").status == 204
        server.load("again", "c", [{"id": "a"}])
        server.sql("again", "DROP VIEW v CREATE VIEW v AS SELECT id FROM c")
        assert not login.may_read("c") and not login.may_read("v")
        server.sql("again", "GRANT SELECT TO ada")
        assert login.may_read("c")
        assert server.cosmos("DELETE", "/dbs/again").status == 204
        server.load("again", "c", [{"id": "a"}])
        assert not login.may_read("c") and login.may_read("shop..orders")
    assert server.sql("again", "SELECT OBJECT_ID('v'), USER_ID('ada')") == [[None, None]]


def test_a_credential_is_used_only_with_references(server, ada):
    made = f"CREATE CREDENTIAL link WITH IDENTITY = 'SAS', SECRET = '{server.read_only_key}'"
    server.sql("", made)
    query = (
        "SELECT COUNT(*) FROM OPENROWSET(PROVIDER = 'CosmosDB', OBJECT = 'payroll', "
        "CONNECTION = 'Account=a;Database=vault', SERVER_CREDENTIAL = 'link') r"
    )
    assert ada.ask(query)[0] == 15151
    server.sql("", "GRANT REFERENCES ON CREDENTIAL::link TO ada")
    assert ada.ask(query) == [[2]]
    server.sql("", f"DROP CREDENTIAL link {made}")
    assert ada.ask(query)[0] == 15151


def test_an_external_table_does_not_tell_where_its_files_are(server, ada):
    server.sql(
        "shop",
        """CREATE EXTERNAL DATA SOURCE d WITH (LOCATION = 'vault')
        CREATE EXTERNAL FILE FORMAT f WITH (FORMAT_TYPE = PARQUET)
        CREATE EXTERNAL TABLE saved WITH (LOCATION = 'payroll/', DATA_SOURCE = d, FILE_FORMAT = f)
            AS SELECT COUNT(*) AS n FROM payroll
        CREATE EXTERNAL TABLE lost (n int)
            WITH (LOCATION = 'salary/', DATA_SOURCE = d, FILE_FORMAT = f)
        GRANT SELECT ON saved TO ada GRANT SELECT ON lost TO ada""",
    )
    assert ada.ask("SELECT * FROM saved") == [[2]]
    for table in ("lost", "sys.external_tables", "sys.external_data_sources"):
        assert not [word for word in HIDDEN if word in str(ada.ask(f"SELECT * FROM {table}"))]
    bulk = "SELECT * FROM OPENROWSET(BULK 'payroll/', DATA_SOURCE = 'd', FORMAT = 'PARQUET') r"
    assert ada.ask(bulk)[0] == 15151
    server.sql("shop", "DROP EXTERNAL TABLE saved, lost")


def test_logins_and_permissions_survive_a_crash(tmp_path):
    server = Server(tmp_path).start()
    load(server)
    server.sql(
        "shop", f"{SET_UP} ALTER LOGIN ada WITH PASSWORD = 'another one' ALTER LOGIN ada DISABLE"
    )
    server.stop(signal.SIGKILL)
    with server:
        assert refusal(server, password="another one") == 18470
        server.sql("", "ALTER LOGIN ada ENABLE")
        assert refusal(server) == refusal(server, "nobody") == refusal(server, password="") == 18456
        with Login(server, "ADA", "another one") as ada:
            assert ada.may_read("juniors") and not ada.may_read("payroll")
    stored = b"".join(path.read_bytes() for path in server.data.glob("store/*") if path.is_file())
    assert b"another one" not in stored
