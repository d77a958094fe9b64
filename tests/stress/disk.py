"""The test's side of faulty_disk.cc: it orders faults, and plays out power cuts."""

import ctypes
import mmap
import os
import shutil
from pathlib import Path

from harness import BINARY

LIBRARY = Path(BINARY).parent / "libfaulty_disk.so"
# Or ASan's allocator reads the clock while the library, which stands in for that, is starting.
ASAN_OPTIONS = ":verify_asan_link_order=0:allocator_release_to_os_interval_ms=-1"
FOLDER = 0  # In a listing, in place of an inode.


class Orders(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in ("calls", "kill_at", "fail_from", "fail_until", "room", "wall", "steady")
    )


def list_folder(path):
    with os.scandir(path) as entries:
        return {each.name: FOLDER if each.is_dir() else each.stat().st_ino for each in entries}


class Disk:
    """The folder `root`, as a server sees it that is started with `environment`."""

    def __init__(self, root, shadow, never_synced=None):
        assert LIBRARY.exists(), "build the target faulty_disk first"
        self.root, self.shadow = Path(root).resolve(), Path(shadow)
        self.root.mkdir(parents=True)
        self.shadow.mkdir()
        with open(self.shadow / "orders", "w+b") as file:
            file.truncate(ctypes.sizeof(Orders))
            self.orders = Orders.from_buffer(mmap.mmap(file.fileno(), 0))
        self.environment = {
            "LD_PRELOAD": str(LIBRARY),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ASAN_OPTIONS,
            "FAULTY_DISK_ROOT": str(self.root),
            "FAULTY_DISK_SHADOW": str(self.shadow),
        } | ({"FAULTY_DISK_NEVER_SYNCED": never_synced} if never_synced else {})
        self.heal()
        self.settle()

    def kill_after(self, calls):
        self.orders.kill_at = self.orders.calls + calls

    def fail_after(self, calls, count):
        self.orders.fail_from = self.orders.calls + calls
        self.orders.fail_until = self.orders.fail_from + count

    def fill_after(self, room):
        self.orders.room = room

    def heal(self):
        self.orders.kill_at = self.orders.fail_until = 0
        self.orders.room = -1

    def settle(self):
        """Takes all that is there for durable. No server may be running."""
        for name in set(os.listdir(self.shadow)) - {"orders"}:
            os.remove(f"{self.shadow}/{name}")
        (self.shadow / "journal").touch()
        self.listings, self.sizes, self.holes = {}, {}, {}
        for folder, _, _ in os.walk(self.root):
            self.listings[folder] = list_folder(folder)
            for name, inode in self.listings[folder].items():
                if inode != FOLDER and inode not in self.sizes:
                    os.link(f"{folder}/{name}", f"{self.shadow}/{inode}")
                    self.sizes[inode] = os.path.getsize(f"{folder}/{name}")

    def cut_power(self, dice):
        """Undoes some or all of what has not been synced since the last cut."""
        self.read_journal()
        self.restore_folder(str(self.root), dice, set())
        self.settle()

    def read_journal(self):
        for line in (self.shadow / "journal").read_text().split("\n")[:-1]:
            event, subject, *rest = line.split("\t")
            if event == "folder":
                self.listings[subject] = dict(zip(rest[::2], map(int, rest[1::2]), strict=True))
                continue
            inode, size = int(subject), int(rest[0])
            if event == "synced":
                self.sizes[inode] = size
            elif event == "failed":  # Linux then takes the pages for clean, and never writes them.
                self.holes[inode] = range(self.sizes.get(inode, 0), size)
            elif hole := self.holes.get(inode):
                self.holes[inode] = range(hole.start, min(hole.stop, size))

    def restore_folder(self, folder, dice, restored):
        present, synced = list_folder(folder), self.listings.get(folder, {})
        unremoved = {n: i for n, i in synced.items() if n in present or i in present.values()}
        kept = dice.choice([synced, synced, unremoved, present])
        for name, inode in present.items():
            if kept.get(name) != inode:
                (shutil.rmtree if inode == FOLDER else os.remove)(f"{folder}/{name}")
        for name, inode in sorted(kept.items()):
            path = f"{folder}/{name}"
            if inode == FOLDER:
                os.makedirs(path, exist_ok=True)
                self.restore_folder(path, dice, restored)
                continue
            if present.get(name) != inode:
                os.link(f"{self.shadow}/{inode}", path)
            if inode not in restored:
                restored.add(inode)
                self.restore_file(path, inode, dice)

    def restore_file(self, path, inode, dice):
        if os.path.exists(before := f"{self.shadow}/{inode}.before") and dice.random() < 0.5:
            shutil.copyfile(before, path)
        size, synced = os.path.getsize(path), self.sizes.get(inode, 0)
        if size > synced:
            os.truncate(path, dice.choice([synced, synced, size, dice.randrange(synced, size)]))
        if (hole := self.holes.get(inode)) and hole.stop <= min(synced, size):
            with open(path, "r+b") as file:
                file.seek(hole.start)
                file.write(bytes(len(hole)))
