"""Prints figures as Markdown. Progress goes to standard error, so the report can be redirected."""

import platform
import sys
from collections.abc import Sequence
from pathlib import Path

from bench.processes import CORES, MEMORY_BYTES

type Row = Sequence[str]


def progress(message: str) -> None:
    print(f"  {message}", file=sys.stderr, flush=True)


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{2 if seconds < 0.01 else 1}f}"


def megabytes(byte_count: int) -> str:
    return f"{byte_count / 1e6:,.1f}"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x"


def print_table(title: str, header: Row, rows: Sequence[Row]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print(f"\n## {title}\n")
    for row in [header, ["-" * width for width in widths], *rows]:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return (
        f"{CORES} cores of {next(models, platform.machine())}, {MEMORY_BYTES / 2**30:.0f} GiB, "
        f"{platform.system()} {platform.release()}"
    )


class Report:
    """What the end of a run says about all of its suites."""

    def __init__(self) -> None:
        self.versions: dict[str, str] = {}
        self.wrong_answers: list[str] = []
        self._targets: list[Row] = []

    def add_target(self, work: str, measured: str, target: str, *, met: bool) -> None:
        self._targets.append([work, measured, target, "met" if met else "missed"])

    def add_ratio_target(self, work: str, peer: str, ratio: float, target: float) -> None:
        """`ratio` is how many times as fast as `peer` Parallax was."""
        self.add_target(work, f"{times(ratio)} {peer}", f"at least {target}x", met=ratio >= target)

    def print_summary(self) -> None:
        setup = [["Machine", describe_machine()], *self.versions.items()]
        print_table("Setup", ["Part", "Version"], setup)
        if self._targets:
            print_table("Targets", ["Work", "Parallax", "Target", "Result"], self._targets)
        if self.wrong_answers:
            print("\n## Answers that differ\n")
            print("\n".join(f"- {line}" for line in self.wrong_answers))
