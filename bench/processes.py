"""Runs other programs, and leaves none of them behind."""

import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

type Command = Sequence[str | int | float | Path]

LOOPBACK = "127.0.0.1"
CORES = os.process_cpu_count() or 1
MEMORY_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


class BenchError(Exception):
    """The run cannot go on. The message says why."""


def run(
    command: Command,
    *,
    output: IO[bytes] | None = None,
    environment: Mapping[str, str] | None = None,
    user: str | None = None,
) -> str:
    """Gives what a command printed, unless that goes to `output`. The command must succeed."""
    done = subprocess.run(
        [str(word) for word in command],
        stdin=subprocess.DEVNULL,
        stdout=output or subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, **(environment or {})},
        user=user,
    )
    if done.returncode != 0:
        raise BenchError(f"{command[0]} exited with status {done.returncode}:\n{done.stderr}")
    return (done.stdout or "").strip()


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


class Server:
    """A program in the background, with all that it prints going to the file `log`."""

    def __init__(
        self,
        command: Command,
        log: Path,
        *,
        stop_signal: signal.Signals = signal.SIGKILL,
        environment: Mapping[str, str] | None = None,
        user: str | None = None,
    ) -> None:
        self._name = command[0]
        self._log = log
        self._stop_signal = stop_signal
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **(environment or {})},
                user=user,
            )

    def stop(self, how: signal.Signals | None = None) -> None:
        self._process.send_signal(how or self._stop_signal)
        self._process.wait()

    def wait_for_output(self, pattern: str) -> re.Match[str]:
        deadline = time.monotonic() + 120
        while not (found := re.search(pattern, self._log.read_text(errors="replace"))):
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"{self._name} did not start:\n{self._log.read_text()[-4000:]}")
            time.sleep(0.002)
        return found

    def wait_until_idle(self) -> None:
        """Lets background work finish, for a minute at most."""
        for _ in range(120):
            before = self.cpu_seconds()
            time.sleep(0.5)
            if self.cpu_seconds() - before < 0.03:
                return

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def cpu_seconds(self) -> float:
        return time.clock_gettime(~self._process.pid << 3 | 2)  # As clock_getcpuclockid gives it.
