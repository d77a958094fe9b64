"""A data folder that an earlier build made must open, and hold what it held.

`make data-folder` makes it again. That is right only for a deliberate change of format, which also
raises the store's format version.
"""

import json
import shutil
import tarfile
import tempfile
from pathlib import Path

from backup_harness import Shop, run
from harness import TESTS, Server

ARCHIVE = TESTS / "data_folder.tar.xz"


def test_the_kept_data_folder_opens(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    with Server(tmp_path) as server:
        shop = Shop(server)
        assert shop.contents() == json.loads((tmp_path / "contents.json").read_text())
        assert shop.is_mail_taken("4@")
        shop.put("new", n=1, mail="new")
        assert "of which 1 archived" in run(server, "verify")


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def make():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Server(folder) as server:
            Shop.found(server).contents()
        with server:  # The restart moves the store's writes into its sorted files.
            shop = Shop(server)
            shop.put("logged", n=3, mail="logged")
            (folder / "contents.json").write_text(json.dumps(shop.contents(), indent=1))
        shutil.rmtree(server.data / "audit", ignore_errors=True)
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            archive.add(folder / "contents.json", "contents.json", filter=anonymous)
            # The folders alone, since the files beside them are keys.
            for part in sorted(filter(Path.is_dir, server.data.iterdir())):
                archive.add(part, f"data/{part.name}", filter=anonymous)


if __name__ == "__main__":
    make()
