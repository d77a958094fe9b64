"""`parallax sql` with scripts, and as a shell on a pseudo-terminal."""

import json
import os
import pty
import re
import select
import subprocess
import termios

import pytest
from harness import BINARY
from lake_harness import wait_until

UP, LEFT, CTRL_C, CTRL_D = "\x1b[A", "\x1b[D", "\x03", "\x04"
ENDLESS = "SELECT COUNT_BIG(*) FROM GENERATE_SERIES(1, 900000) a, GENERATE_SERIES(1, 900000) b"
ENDLESS += " WHERE a.value % 7 + b.value % 5 = 99;"
SCRIPT = """-- é
PRINT 'one
GO
still one' /* GO
GO
*/
go
SELECT 1 AS a; SELECT N'é' AS b
 GO 2 -- twice

SELECT nothing
GO
PRINT 'never'
"""


class Terminal:
    def __init__(self, server, *arguments, language="sql"):
        self.near, far = pty.openpty()
        termios.tcsetwinsize(far, (24, 200))
        # setsid makes it the controlling terminal, so that Ctrl-C becomes a signal.
        self.process = subprocess.Popen(
            ["setsid", "--ctty", BINARY, language, *arguments],
            stdin=far,
            stdout=far,
            stderr=far,
            env=server.environment | {"TERM": "xterm", "LC_ALL": "C"},
        )
        os.close(far)
        self.prompt = self.type("")

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.kill()
        else:
            self.send(CTRL_D)
            assert self.process.wait(timeout=30) == 0
        os.close(self.near)

    def send(self, keys):
        os.write(self.near, keys.encode())

    def type(self, keys):
        """What is shown up to the prompt on a later line."""
        self.send(keys)
        shown = b""
        while not re.search(rb"\n[\w -]*> $", shown):
            assert select.select([self.near], [], [], 30)[0], shown
            shown += os.read(self.near, 1 << 16)
        # The prompt comes just before the editor takes the terminal.
        wait_until(lambda: not termios.tcgetattr(self.near)[3] & termios.ICANON)
        return shown.decode().replace("\r\n", "\n")


@pytest.fixture(scope="module", autouse=True)
def shop(server):
    server.load("shop", "orders", [{"id": "1", "total": 12.5}, {"id": "2", "total": 3}])


def test_statements_span_lines_and_share_a_session(server):
    with Terminal(server) as shell:
        assert shell.prompt.endswith("\nmaster> ")
        assert shell.type("USE shop;\n").endswith("\nshop> ")
        shell.type("SET DATEFIRST 3;\n")
        for line in ("DECLARE @s nvarchar(9) = N'é;';", "SELECT id, total,\t@s s, -- ;"):
            assert shell.type(line + "\n").endswith("\n   -> ")
        shell.type("@@DATEFIRST d FROM orders ORDER BY id\n")
        shown = shell.type("go\n")
        assert "id  total  s   d\n--  -----  --  -\n1    12.5  é;  3\n" in shown
        assert re.search(r"\(2 rows\)\nTime: \d+\.\d{3} s\nshop> $", shown)
        shell.type("IF 1 = 1 BEGIN PRINT 'in';\n")
        assert "\nin\nline 2: error 8134" in shell.type("SELECT 1 / 0; END;\n")


def test_commands(server, tmp_path):
    (tmp_path / "a b.sql").write_text("SELECT 42 AS n")
    with Terminal(server, "-d", "shop") as shell:
        assert re.search(r"dbo +orders", shell.type("\\d\n"))
        assert re.search(r"total +float", shell.type("\\d ORDERS\n"))
        assert "no such table" in shell.type("\\d o'rders\n")
        assert "\nshop\n" in shell.type("\\l\n")
        assert "run a script" in shell.type("\\?\n")
        assert "formats are" in shell.type("\\f xml\n")
        shell.type("\\f json\n")
        assert '{"n":42}' in shell.type(f"\\i {tmp_path}/a b.sql\n")
        assert "No such file" in shell.type(f"\\i {tmp_path}/missing\n")


def test_ctrl_c_cancels_the_query_and_keeps_the_session(server):
    def running():
        return server.sql("master", "SELECT COUNT(*) FROM sys.dm_exec_requests")[0][0] - 1

    with Terminal(server) as shell:
        shell.type("CREATE TABLE #t (n int); INSERT #t VALUES (77);\n")
        shell.send(ENDLESS + "\n")
        wait_until(running)
        assert "Cancelled" in shell.type(CTRL_C)
        wait_until(lambda: not running())
        shell.type("SELECT 'unfinished\n")
        assert shell.type(CTRL_C).endswith("\nmaster> ")
        assert "\n77\n" in shell.type("SELECT n FROM #t;\n")


def test_history_lasts_and_keeps_no_secret(server):
    with Terminal(server) as shell:
        shell.type("CREATE LOGIN ann WITH PASSWORD =\n")
        shell.type("'correct horse';\n")
        shell.type(f"SELECT 1 FROM OPENROWSET('CosmosDB', 'key={server.key};database=x', c) r;\n")
        shell.type("SELECT\n")
        shell.type("1000 + 1;\n")
    history = server.folder / "state/parallax-sql-history"
    assert "PASSWORD" in history.read_text() and history.stat().st_mode & 0o077 == 0
    assert "horse" not in history.read_text() and server.key[:20] not in history.read_text()
    with Terminal(server) as shell:
        shell.send(UP + LEFT + "0\n")
        while "\n1010\n" not in shell.type(""):
            pass


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_script_stops_at_the_line_of_its_error(server, tmp_path, encoding):
    script = tmp_path / "script.sql"
    script.write_text(SCRIPT, encoding, newline="\r\n" if encoding == "utf-16" else "\n")
    done = server.run("sql", "--format", "csv", "-f", script)
    assert (done.returncode, done.stdout) == (1, "a\n1\n\nb\né\n\na\n1\n\nb\né\n")
    assert re.fullmatch(
        rf"one\nGO\nstill one\n{script}:11: error 207: [^\n(]*'nothing'\n", done.stderr
    )


def test_a_script_in_another_encoding_is_refused(server):
    done = server.run("sql", stdin="SELECT 1\nSELECT 'é'".encode("cp1252"))
    assert (done.returncode, done.stdout) == (1, "")
    assert "input:2: the text is not in UTF-8" in done.stderr


def test_rows_are_printed_as_they_come(server):
    query = "SELECT value FROM GENERATE_SERIES(1, 2000000000)"
    command = [BINARY, "sql", "--format", "json", query]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=server.environment) as process:
        lines = [process.stdout.readline() for _ in range(50_000)]
        process.kill()
    assert json.loads(lines[-1].rstrip(b",\n"))["value"] > 0


def test_the_same_shell_takes_kql(server):
    with Terminal(server, "-d", "shop", language="kql") as shell:
        for line in ("let hidden = h'hunter2';", "orders", "| summarize sum(total)"):
            assert shell.type(line + "\n").endswith("\n   -> ")
        assert "15.5" in shell.type("\n")
        assert "'nothing'" in shell.type("nothing | count;\n")
        assert re.search(r"total +real", shell.type("\\d orders\n"))
        shell.send("range x from 1 to 1000000000000 step 1 | where x % 7 == 9 | count;\n")
        wait_until(lambda: "range x" in server.run("queries").stdout)
        assert "Cancelled" in shell.type(CTRL_C)
        assert "\nshop\n" in shell.type("\\l\n")
    [history] = server.folder.rglob("*kql-history")
    assert "hidden" in history.read_text() and "hunter2" not in history.read_text()
