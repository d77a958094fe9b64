"""What every suite is given."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.options import Options
from bench.report import Report
from bench.systems.system import System
from bench.tool import CHECKOUT


@dataclass(frozen=True)
class Context:
    options: Options
    report: Report

    def chosen[T: System](self, systems: Sequence[type[T]]) -> list[type[T]]:
        """Leaves out the peers that were not asked for."""
        names = {"parallax", *self.options.peers}
        return [system for system in systems if system.name.lower() in names]

    @contextmanager
    def start[T: System](self, kind: type[T]) -> Iterator[T]:
        """Runs an empty system. On leaving, it is stopped and its files are removed."""
        with ExitStack() as cleanup:
            # In the checkout, since the usual temporary folder may be in memory.
            folder = Path(
                cleanup.enter_context(TemporaryDirectory(prefix="build-run-", dir=CHECKOUT))
            )
            folder.chmod(0o711)  # PostgreSQL may run as another user.
            os.sync()  # No system waits for the disk to finish the work of the one before.
            system = kind(folder, cleanup)
            yield system
            self.report.versions[system.name] = system.version()
