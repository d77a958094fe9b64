"""Calls the data generator and the load generator, whose source is in tools/."""

import json
import os
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

from bench.processes import Command, run

CHECKOUT = Path(__file__).resolve().parent.parent
PARALLAX = Path(os.environ.get("PARALLAX_BINARY", CHECKOUT / "build/bin/parallax"))
TOOL = PARALLAX.with_name("parallax-bench")
PEERS = CHECKOUT / ".deps/peers/bin"  # Never the PATH, which may have other versions.

type Workload = Literal["preload", "upsert", "read", "query"]


@dataclass(frozen=True)
class Dataset:
    shape: str  # Also the name of the table that holds it.
    count: int
    seed: int
    first: int = 0  # The number of its first document.

    def write(self, folder: Path, *, parts: int = 1, id_property: str = "id") -> list[Path]:
        """Writes the documents as JSON Lines, shared among `parts` files."""
        files = []
        for first, end in pairwise(self.first + self.count * n // parts for n in range(parts + 1)):
            file = folder / f"{self.shape}-{first}.jsonl"
            options: Command = ["--first", first, "--seed", self.seed, "--id-property", id_property]
            with file.open("wb") as output:
                run([TOOL, "generate", self.shape, end - first, *options], output=output)
                os.fsync(output.fileno())  # Or the system being timed would wait behind it.
            file.chmod(0o644)  # PostgreSQL may run as another user.
            files.append(file)
        return files


@dataclass(frozen=True)
class LoadFigures:
    """Times are in seconds, and `start` is on the clock of time.monotonic."""

    operations: int
    start: float
    elapsed: float
    p50: float
    p99: float


def load(
    workload: Workload, server: Command, *, connections: int, keys: int, seconds: float, seed: int
) -> LoadFigures:
    options: Command = ["--connections", connections, "--keys", keys, "--seconds", seconds]
    return LoadFigures(
        **json.loads(run([TOOL, "load", workload, *server, *options, "--seed", seed]))
    )
