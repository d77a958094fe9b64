"""`parallax backup`, `backups` and `restore`."""

import fcntl
import json
import os
import random
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from backup_harness import FEED, Shop, now, refusal, restore, run
from flow_harness import postgres, unordered
from harness import BINARY, FREE_PORTS, Server
from job_harness import Source, eventually
from lake_harness import read_delta
from mirrors import BATCH

ROWS = "SELECT id, n FROM c ORDER BY id"


def load(server, count=50, n=0):
    server.load("d", "c", ({"id": f"{i:03}", "n": n} for i in range(count)))


def manifest(backups, number):
    return json.loads((backups / f"{number:06}.manifest").read_text().splitlines()[0])


def piece_of(backups, number, ending):
    file = next(f for f in manifest(backups, number)["files"] if ending in f["path"])
    return backups / "pieces" / file["pieces"][0]["sha256"]


def restore_refusal(server, backups, data, *options):
    message = refusal(server, "restore", backups, "--data", data, *options)
    assert not data.exists() or not list(data.iterdir())
    return message


def test_everything_comes_back_and_a_mistake_can_be_undone(tmp_path, endpoint):
    backups = tmp_path / "backups"
    with Server(tmp_path / "first", "--feed-retention", "0s") as server:
        shop = Shop.found(server)
        shop.trigger(endpoint.url, name="hook", start="now")
        at_backup = shop.contents()
        assert ["expired", 0] in [row[:2] for row in at_backup["rows"]]
        run(server, "backup", backups)

        shop.put("4", n=400, mail="changed")
        shop.delete("6")
        server.load("later", "c", [{"id": "x", "n": 1}])
        server.sql("shop", "ALTER VIEW large AS SELECT id FROM c WHERE n > 99")
        before_mistake = shop.contents()
        server.flush("shop", "c")
        time = now()
        shop.delete("8")
        lost_etag = shop.put("10", n=0, mail="6@")["_etag"]
        for database in "shop", "later":
            assert server.cosmos("DELETE", f"/dbs/{database}").status == 204
        run(server, "backup", backups)
        assert "any time since the one before" in run(server, "backups", "list", backups)

    for path in [backups, *backups.rglob("*")]:
        assert path.stat().st_mode & 0o077 == 0
        assert path.is_dir() or server.key.encode() not in path.read_bytes()

    with restore(backups, tmp_path / "exact", "--number", 1) as exact:
        assert exact.key != server.key
        assert Shop(exact).contents() == at_backup
        assert "of which 1 archived" in run(exact, "verify")

    with restore(backups, tmp_path / "undone", "--time", time) as undone:
        shop = Shop(undone)
        assert undone.restoring.splitlines()[-2:] == ["  flow", "  hook"]
        assert shop.status("hook")["state"] == "paused"
        assert shop.contents() == before_mistake
        assert undone.sql("later", ROWS) == [["x", 1]]
        table = undone.flush("shop", "c")["location"]
        assert read_delta(table, ROWS) == undone.sql("shop", ROWS)
        run(undone, "verify")
        taken = [shop.is_mail_taken(mail) for mail in ("8@", "10@", "changed", "4@", "6@")]
        assert taken == [True, True, True, False, False]
        assert int(shop.put("new", mail="new")["_etag"].strip('"').replace("-", ""), 16) > int(
            lost_etag.strip('"').replace("-", ""), 16
        )
        shop.call("POST", "resume", name="hook")
        eventually(lambda: "new" in endpoint.ids())
        assert "histories have diverged" in refusal(undone, "backup", backups)


def test_a_backup_copies_only_what_is_new_and_pruning_keeps_the_rest_whole(tmp_path):
    backups, dice = tmp_path / "backups", random.Random(1)
    with Server(tmp_path / "first") as server:
        server.load(
            "d", "big", ({"id": str(n), "x": dice.randbytes(500).hex()} for n in range(999))
        )
        server.flush("d", "big")
        run(server, "backup", backups)
        first = sum(piece.stat().st_size for piece in (backups / "pieces").iterdir())
        load(server)
        run(server, "backup", backups)
        assert sum(piece.stat().st_size for piece in (backups / "pieces").iterdir()) < first * 1.2
        load(server, n=1)
        assert "removed: 2, kept: 1" in run(server, "backup", backups, "--keep", 1)
        assert not list((server.data / "snapshots").iterdir())
    assert run(server, "backups", "check", backups) == "Backup 3: whole\n"
    needed = {piece["sha256"] for file in manifest(backups, 3)["files"] for piece in file["pieces"]}
    assert set(os.listdir(backups / "pieces")) == needed
    assert "there is no backup 1" in restore_refusal(
        server, backups, tmp_path / "no", "--number", 1
    )

    with restore(backups, tmp_path / "second", lake=tmp_path / "lake") as second:
        assert second.sql("d", "SELECT SUM(n) FROM c") == [[50]]
        assert second.flush("d", "big")["location"].startswith(str(tmp_path / "lake"))
        assert "Backup 4" in run(second, "backup", backups)  # Its history has the last backup.
    serve = ["serve", "--data", second.data, *FREE_PORTS, "--lake", server.data / "lake"]
    assert "is not this store's lake" in refusal(second, *serve)


def test_damage_is_named_and_never_restored_and_the_next_backup_mends_it(server, tmp_path):
    backups, data = tmp_path / "backups", tmp_path / "data"
    load(server)
    server.flush("d", "c")
    run(server, "backup", backups)
    piece = piece_of(backups, 1, "/part-")
    whole = piece.read_bytes()
    piece.write_bytes(whole[:9] + bytes([whole[9] ^ 1]) + whole[10:])
    assert f"{piece} is damaged" in restore_refusal(server, backups, data)
    check = server.run("backups", "check", backups)
    assert check.returncode == 1 and "DAMAGED\n  lake/containers/d.c." in check.stdout
    assert f"{piece} is missing" in restore_refusal(server, backups, data)
    run(server, "backup", backups)
    assert piece.read_bytes() == whole
    run(server, "backups", "check", backups)

    last = backups / "000002.manifest"
    last.write_bytes(last.read_bytes()[:-40])
    assert f"{last} is damaged" in restore_refusal(server, backups, data)
    assert f"{last} is damaged" in refusal(server, "backups", "prune", backups, "--keep", 1)
    assert "remove it" in refusal(server, "backup", backups)
    last.unlink()
    assert "Backup 2" in run(server, "backup", backups)


def test_a_file_that_is_damaged_on_the_server_stops_a_backup(tmp_path):
    backups = tmp_path / "backups"
    with Server(tmp_path / "first") as server:
        load(server, count=5000)
        server.flush("d", "c")
        load(server, count=1, n=1)
        server.flush("d", "c")
        assert server.api("snapshots", {}).status == 200  # The store writes its files.
        for pattern in "store/*.sst", "lake/**/part-*", "lake/**/deletion_vector_*":
            file = max(server.data.glob(pattern), key=lambda each: each.stat().st_size)
            whole = file.read_bytes()
            with open(file, "r+b", buffering=0) as opened:
                os.pwrite(opened.fileno(), bytes([whole[len(whole) // 2] ^ 1]), len(whole) // 2)
                assert file.name in refusal(server, "backup", backups)
                opened.write(whole)
        assert "Backup 1" in run(server, "backup", backups)


def test_what_would_mix_or_lose_data_is_refused(server, tmp_path):
    backups, data, full = tmp_path / "backups", tmp_path / "data", tmp_path / "full"
    (full / "lake").mkdir(parents=True)
    load(server)
    assert "neither empty nor a folder of backups" in refusal(server, "backup", full)
    assert "has no backups" in restore_refusal(server, full, data)
    early = now()
    run(server, "backup", backups)
    assert "is not empty" in refusal(server, "restore", backups, "--data", full)
    assert "is not empty" in restore_refusal(server, backups, data, "--lake", full)
    assert os.listdir(full) == ["lake"]
    for time, reason in [
        (early, "the first backup is of"),
        ("2999-01-01T00:00:00Z", "take another backup first"),
        ("2030-01-31 12:00", "with its zone"),
    ]:
        assert reason in restore_refusal(server, backups, data, "--time", time)

    between = now()
    run(server, "purge", "d/c", "--where", "id = '001'", "--yes")
    assert not list(server.data.glob("store/archive/*"))
    assert "has not kept the writes" in run(server, "backup", backups)
    assert "were not kept" in restore_refusal(server, backups, data, "--time", between)

    with open(backups / "parallax-backups") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert "is in use" in refusal(server, "backup", backups)
    with Server(tmp_path / "other") as other:
        assert "another account" in refusal(other, "backup", backups)
        other.environment |= {"PARALLAX_KEY": other.read_only_key}
        assert "needs the account key" in refusal(other, "backup", tmp_path / "stolen")


def test_sparks_tables_move_with_the_lake(tmp_path):
    with Server(tmp_path / "first") as server:
        folder = server.data / "lake/warehouse/sales.db/t"
        folder.mkdir(parents=True)
        (folder / "rows.csv").write_text("7\n")
        field = {"name": "n", "type": "long", "nullable": True}
        table = {"location": f"file://{folder}", "format": "csv", "schema": {"fields": [field]}}
        key = {"Authorization": f"Bearer {server.key}"}
        assert server.request("PUT", "/api/spark/catalog/sales/t", table, key).status == 200
        run(server, "backup", tmp_path / "backups")
    shutil.rmtree(server.data)
    with restore(tmp_path / "backups", tmp_path / "second") as second:
        assert second.sql("sales", "SELECT n FROM t") == [[7]]


@pytest.mark.slow
def test_writes_are_kept_through_a_crash_and_within_their_bound(tmp_path):
    backups = tmp_path / "backups"
    with Server(tmp_path / "first", "--backup-history", "1MB") as server:
        load(server)
        run(server, "backup", backups)
        load(server, n=1)
        time = now()
        load(server, n=2)
        server.stop(signal.SIGKILL)
        server.start()
        run(server, "backup", backups)
        server.load("d", "big", ({"id": str(n), "x": "x" * 100_000} for n in range(12)))
        assert "has not kept the writes" in run(server, "backup", backups)
        assert not list(server.data.glob("store/archive/*"))
    with restore(backups, tmp_path / "second", "--time", time) as second:
        assert second.sql("d", "SELECT SUM(n) FROM c") == [[50]]


@pytest.mark.slow
def test_under_load_every_backup_and_time_is_one_moment(tmp_path):
    backups, is_done, acknowledged, points = tmp_path / "backups", threading.Event(), [0], []
    with Server(tmp_path / "first", "--feed-retention", "0s", "--lake-retention", "0s") as server:
        source = Source(server, "d", analyticalStorageTtl=-1)
        source.apply(source.define("copy", target={"folder": "d", "intervalSeconds": 0}))

        def write():
            while not is_done.is_set():
                n = acknowledged[0] + 1
                documents = [{"id": name, "pk": "p", "n": n} for name in "abc"]
                batch = [{"operationType": "Upsert", "resourceBody": each} for each in documents]
                assert (
                    server.cosmos("POST", f"{source.path}/docs", batch, BATCH, ["p"]).status == 200
                )
                acknowledged[0] = n
                if n % 20 == 0:
                    server.flush("d", "c")

        with ThreadPoolExecutor() as pool:
            writer = pool.submit(write)
            try:
                for number in 1, 2, 3:
                    eventually(lambda goal=acknowledged[0] + 30: acknowledged[0] > goal)
                    least, time = acknowledged[0], now()
                    if number > 1:
                        points.append((["--time", time], least, acknowledged[0] + 1))
                    run(server, "backup", backups)
                    points.append((["--number", number], least, acknowledged[0] + 1))
            finally:
                is_done.set()
            writer.result()

    for index, (options, least, most) in enumerate(points):
        with restore(backups, tmp_path / str(index), *options) as source.server:
            [[n, count]] = source.server.sql("d", "SELECT n, COUNT(*) FROM c GROUP BY n")
            assert least <= n <= most and count == 3
            run(source.server, "verify")
            source.settle()
            files = sorted((source.server.data / "copies/d").glob("[0-9]*"))
            rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
            assert [row["document"]["n"] for row in rows] == sorted(list(range(1, n + 1)) * 3)


@pytest.mark.slow
def test_a_killed_backup_or_restore_leaves_nothing_half_made(tmp_path):
    backups, lake = tmp_path / "backups", tmp_path / "lake"

    def kill_when(server, has_begun, *arguments):
        with subprocess.Popen([BINARY, *arguments], env=server.environment) as process:
            eventually(has_begun)
            process.kill()
        assert process.returncode == -signal.SIGKILL

    with Server(tmp_path / "first") as server:
        load(server)
        run(server, "backup", backups)
        for n in range(200):
            (server.data / "files" / f"{n}.csv").write_text(str(n))
        count = len(os.listdir(backups / "pieces"))
        kill_when(server, lambda: len(os.listdir(backups / "pieces")) > count, "backup", backups)
        assert run(server, "backups", "check", backups) == "Backup 1: whole\n"
        assert "not kept" not in run(server, "backup", backups)
        rows = server.sql("d", ROWS)

    data = tmp_path / "second/data"
    kill_when(server, (data / "files").exists, "restore", backups, "--data", data, "--lake", lake)
    assert "has not finished" in refusal(server, "serve", "--data", data, *FREE_PORTS)
    assert "is not empty" in restore_refusal(server, backups, tmp_path / "third", "--lake", lake)
    with restore(backups, tmp_path / "second", lake=lake) as second:
        assert second.sql("d", ROWS) == rows
        assert len(os.listdir(data / "files")) == 200


@pytest.mark.slow
def test_postgresql_loses_the_rows_of_a_history_that_was_undone(tmp_path):
    with postgres() as pg:
        with Server(tmp_path / "first") as server:
            Source(server, "shop")
            shop = Shop(server)
            shop.put("kept", n=1)
            script = FEED + "c sink(store: 'postgres', tableName: 't') ~> out"
            shop.start(script, run="continuous", linkedServices=[pg.service()])
            shop.catch_up()
            run(server, "backup", tmp_path / "backups")
            shop.put("undone", n=2)
            shop.catch_up()
        with restore(tmp_path / "backups", tmp_path / "second") as shop.server:
            shop.put("new", n=3)
            assert {row["id"] for row in pg.rows("t")} == {"kept", "undone"}
            shop.control("resume")
            shop.catch_up()
            assert unordered(row["id"] for row in pg.rows("t")) == ['"kept"', '"new"']


@pytest.mark.slow
def test_files_that_jobs_append_to_catch_up_with_a_restored_time(tmp_path):
    """Each kind of job is made once before the first backup, and once after."""
    backups = tmp_path / "backups"
    with Server(tmp_path / "first", "--feed-retention", "0s") as server:
        Source(server, "shop", analyticalStorageTtl=-1)
        shop = Shop(server)
        for name in "early", "late":
            sink = f"c sink(format: 'json', folderPath: 'shop/{name}') ~> out"
            shop.start(FEED + sink, name=name, run="continuous")
            target = {"folder": name, "intervalSeconds": 0}
            shop.apply(shop.define("copy", name=f"{name}-copy", target=target))
            shop.put(name, n=1)
            for job in {"early", name}:
                shop.catch_up(job)
                shop.settle(f"{job}-copy")
            if name == "early":
                run(server, "backup", backups)
        server.stop()  # It saves every checkpoint.
        server.start()
        time = now()
        shop.put("undone", n=1)
        run(server, "backup", backups)

    def ids_in(folder):
        files = [file for file in folder.iterdir() if file.name[0] not in "._"]
        return sorted(json.loads(line)["id"] for f in files for line in f.read_text().splitlines())

    with restore(backups, tmp_path / "second", "--time", time) as server:
        shop = Shop(server)
        for name in "early", "late":
            shop.call("POST", "resume", name=name)
            shop.catch_up(name)
            shop.settle(f"{name}-copy")
            assert ids_in(shop.folder / name) == ["early", "late"]
            assert ids_in(server.data / "copies" / name) == ["early", "late"]
