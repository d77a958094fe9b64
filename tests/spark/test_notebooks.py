"""Lake databases, the notebook import and the examples."""

import importlib
import os
import subprocess
from contextlib import closing

import object_stores
import pytest
from lake_harness import sql_error
from tds_client import LOGIN, Client, error_of, login_message

from .cluster import CONNECTOR, EXAMPLES, PYTHON, environment, rows, s3_settings

TABLE = r"""SELECT * FROM VALUES
    (1, 'a "b", c\\d', 1.25BD, TIMESTAMP'2030-01-02 03:04:05.5', true,
        'x/y=%41 é', DATE'2030-01-02'),
    (2, 'c\\d', NULL, NULL, false, NULL, DATE'2030-01-03'),
    (3, '', NULL, NULL, NULL, 'z', NULL) AS t(n, s, m, t, b, p, d)"""
SHOWN = "SELECT n, s, CAST(m AS float), DATEPART(ms, t), b, p, DAY(d) FROM {} ORDER BY n"
EXPECTED = [
    [1, 'a "b", c\\d', 1.25, 500, True, "x/y=%41 é", 2],
    [2, "c\\d", None, None, False, None, 3],
    [3, "", None, None, None, "z", None],
]
EXAMPLES_PRINT = [
    "| Røros|      625|\n|  Oslo|       94|\n|Bergen|       12|",
    "Bergen   2030-05-02  24.0  10.5         Bergen 2030-05-02",
    "Røros    4.5\n(3 rows)",
    "alert 1: Frost in Røros\nalert 2: Gale in Oslo\nstopped\nalert 3: Fog in Bergen\nstopped",
    "Bergen   36\nOslo     18\nRøros    12\n",
]


@pytest.mark.parametrize("form", ["parquet", "csv", "delta"])
def test_sql_reads_a_saved_table_by_name(spark, server, form):
    writer = spark.sql(TABLE).coalesce(1).write.partitionBy("p", "d")
    writer.saveAsTable(f"in_{form}", form, **({"header": True} if form == "csv" else {}))
    assert server.sql("master", SHOWN.format(f"[default].dbo.in_{form}")) == EXPECTED
    explained = server.sql("default", f"EXPLAIN SELECT n FROM in_{form} WHERE p = 'z'")
    assert explained[0][1:3] == [1, 2]
    columns = f"SELECT COLUMN_NAME FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = 'in_{form}'"
    assert sorted(name for [name] in server.sql("default", columns)) == sorted("nsmtbpd")


def test_sql_follows_sparks_catalog(spark, server):
    spark.sql("CREATE DATABASE follow")
    spark.sql("CREATE TABLE follow.t (n int, o struct<a: array<int>>) USING parquet")
    assert server.sql("follow", "SELECT * FROM t") == []
    spark.sql("INSERT INTO follow.t VALUES (1, NAMED_STRUCT('a', ARRAY(2)))")
    spark.sql("ALTER TABLE follow.t ADD COLUMNS (x double)")
    spark.sql("ALTER TABLE follow.t RENAME TO follow.u")
    assert server.sql("follow", "SELECT * FROM u") == [[1, '{"a":[2]}', None]]
    assert "'t'" in sql_error(server, "follow", "SELECT * FROM t")
    spark.sql("CREATE TABLE follow.j (n int) USING json")
    assert "'json' is not supported" in sql_error(server, "follow", "SELECT * FROM j")
    spark.sql("DROP DATABASE follow CASCADE")
    assert "no database" in sql_error(server, "follow", "SELECT 1")


def test_sparks_tables_leave_all_else_alone(spark, server, database, c, tmp_path):
    c.load({"id": "document"})
    spark.sql(f"CREATE DATABASE {database}")
    spark.sql(f"CREATE TABLE {database}.beside (n int) USING parquet")
    for statement in (
        f"CREATE TABLE {database}.c USING parquet AS SELECT 1 AS n",
        f"ALTER TABLE {database}.beside RENAME TO {database}.c",
    ):
        with pytest.raises(Exception, match="has a container, view or external table named 'c'"):
            spark.sql(statement)
    listed = spark.sql(f"SHOW TABLES IN {database}").where("NOT isTemporary")
    assert rows(listed.select("tableName")) == [["beside"]]
    spark.sql(f"CREATE TABLE {database}.outside (n int) USING parquet LOCATION '{tmp_path}'")
    spark.sql(f"CREATE TABLE {database}.moved (n int) USING parquet")
    spark.sql(f"ALTER TABLE {database}.moved SET LOCATION '{tmp_path}'")
    tables = "SELECT name FROM sys.tables ORDER BY name"
    assert server.sql(database, tables) == [["beside"], ["c"]]
    spark.sql(f"DROP DATABASE {database} CASCADE")
    assert server.sql(database, tables) == [["c"]]
    assert server.sql(database, "SELECT id FROM c") == [["document"]]


def test_permissions_follow_a_rename_and_denials_outlast_a_drop(spark, server, database, c):
    def readable(login):
        with closing(Client(server)) as client:
            client.greet()
            assert not error_of(client.ask(LOGIN, login_message(login, "long enough", database)))
            return [name for name in "tuv" if not error_of(client.run(f"SELECT n FROM {name}"))]

    def save(name):
        spark.sql("SELECT 1 AS n").write.saveAsTable(f"{database}.{name}", mode="overwrite")

    def rename(name, new_name):
        spark.sql(f"ALTER TABLE {database}.{name} RENAME TO {database}.{new_name}")

    c.load({"id": "document"})
    spark.sql(f"CREATE DATABASE {database}")
    save("t")
    server.sql(
        database,
        """CREATE LOGIN denied WITH PASSWORD = 'long enough' CREATE USER denied
        CREATE LOGIN granted WITH PASSWORD = 'long enough' CREATE USER granted
        GRANT SELECT ON SCHEMA::dbo TO denied DENY SELECT ON t TO denied
        GRANT SELECT ON t TO granted""",
    )
    with pytest.raises(Exception, match="named 'c'"):
        rename("t", "c")
    assert (readable("denied"), readable("granted")) == ([], ["t"])
    rename("t", "u")
    save("t")
    assert (readable("denied"), readable("granted")) == (["t"], ["u"])
    save("u")
    assert (readable("denied"), readable("granted")) == (["t"], [])
    spark.sql(f"DROP TABLE {database}.u")
    server.sql(database, "GRANT SELECT ON c TO denied")  # This clears away stale permissions.
    save("v")
    rename("v", "u")
    assert readable("denied") == ["t"]
    spark.sql(f"DROP DATABASE {database} CASCADE")
    spark.sql(f"CREATE DATABASE {database}")
    for name in "tu":
        save(name)
    assert (readable("denied"), readable("granted")) == (["t"], [])
    server.sql(database, "REVOKE SELECT ON u FROM denied")
    assert readable("denied") == ["t", "u"]


def test_the_server_is_told_no_credential(spark, server, database, c):
    c.load({"id": "a"})
    spark.sql(f"""CREATE TABLE shouted USING COSMOS.OLTP OPTIONS (spark.cosmos.container 'c',
        spark.cosmos.accountEndpoint '{server.endpoint}', spark.cosmos.database '{database}',
        spark.cosmos.accountKey '{server.key}')""")
    spark.sql("CREATE TABLE guarded (n int) USING csv OPTIONS (Password 'hunter2')")
    listed = server.request(
        "GET", "/api/spark/catalog", None, {"Authorization": f"Bearer {server.read_only_key}"}
    ).text
    assert [word in listed for word in ("guarded", "hunter2", "shouted")] == [True, False, False]


def test_a_later_session_has_the_tables(spark, server):
    spark.sql("CREATE DATABASE kept")
    spark.sql(TABLE).coalesce(1).write.partitionBy("p", "d").saveAsTable("kept.t")
    # It shares no state with the first, and so has an empty catalog of its own.
    later = type(spark)(spark.sparkContext, spark._jvm.SparkSession(spark._jsc.sc()))
    account = f"AccountEndpoint={server.endpoint};AccountKey={server.read_only_key}"
    later.conf.set("spark.parallax.account", account)
    for statement in ("DROP TABLE kept.t", "DROP DATABASE kept CASCADE"):
        with pytest.raises(Exception, match=r"in step with T-SQL.*403"):
            later.sql(statement)
    assert rows(later.sql("SELECT n, p FROM kept.t WHERE p = 'z'")) == [[3, "z"]]
    type(spark)(spark.sparkContext, spark._jsparkSession)


def test_display_and_sql_cells(notebook, database, c, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    from IPython.core.interactiveshell import InteractiveShell
    from IPython.utils.capture import capture_output

    c.load({"id": "<b>;", "o": {"a": [1]}})
    notebook.link("CosmosDbLink", database)
    shell = InteractiveShell.instance()
    try:
        importlib.reload(notebook)
        with capture_output() as output:
            shell.run_cell("""%%sql
                CREATE TEMPORARY VIEW unused AS SELECT 1; -- It's nothing; no result.
                CREATE TABLE linked USING cosmos.olap
                OPTIONS (spark.synapse.linkedService 'CosmosDbLink', spark.cosmos.container 'c');
                SELECT id, o FROM linked WHERE id = '<b>;';
            """).raise_error()
    finally:
        shell.restore_sys_module_state()
        InteractiveShell.clear_instance()
    [table] = output.outputs
    assert "<td>&lt;b&gt;;</td><td>{&quot;a&quot;: [1]}</td>" in table.data["text/html"]
    assert table.data["text/plain"].endswith('<b>;  {"a": [1]}\n(1 row)')


def test_the_examples(notebook, server, capfd):
    import local_server
    import spark_notebooks

    spark_notebooks.run_notebooks(local_server.LocalServer(f"{server.endpoint}/", server.key))
    printed = capfd.readouterr().out
    assert [text for text in EXAMPLES_PRINT if text not in printed] == [], printed


def test_the_examples_with_the_lake_in_s3(objects, tmp_path):
    settings = {f"spark.hadoop.{name}": value for name, value in s3_settings(objects).items()}
    variables = os.environ | objects.environment | environment(tmp_path, settings)
    variables |= {"PYTHONPATH": str(CONNECTOR), "XDG_STATE_HOME": str(tmp_path)}
    lake = f"s3://{object_stores.BUCKET}/examples"
    command = [PYTHON, EXAMPLES / "spark_notebooks.py", "--lake", lake]
    done = subprocess.run(command, capture_output=True, text=True, env=variables, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [text for text in EXAMPLES_PRINT if text not in done.stdout] == [], done.stdout
    assert any("/climate.db/rainfall/part-" in name for name in objects.names("examples"))
