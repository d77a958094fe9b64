"""Seeds the fuzz targets and runs them. Inputs that reach new paths are kept for next time."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .seeds import KEY, TARGETS

FLAGS = [
    "-max_len=4096",
    "-mutate_depth=2",  # After more, hardly any query is valid.
    "-timeout=60",
    "-rss_limit_mb=4096",
    "-malloc_limit_mb=1024",
    "-detect_leaks=0",  # Not after each input, since servers keep caches, but at the end.
    "-print_final_stats=1",
    "-print_funcs=0",
]
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "malloc_context_size=6:quarantine_size_mb=64",  # For speed.
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # The sanitizers cannot see into Arrow's own.
}


def prepare(target, folder):
    for stale in ("seeds", "setup", "tmp"):
        shutil.rmtree(folder / stale, ignore_errors=True)
    for part in ("seeds", "setup", "tmp", "corpus"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    (folder / "key").write_text(KEY)
    for number, seed in enumerate(TARGETS[target](folder)):
        (folder / f"seeds/{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)


def run(target, build, seconds):
    folder = build / "fuzz" / target
    prepare(target, folder)
    command = [build / "bin/fuzz", *FLAGS, f"-max_total_time={seconds}", "corpus", "seeds"]
    environment = SANITIZER_OPTIONS | os.environ | {"TMPDIR": str(folder / "tmp")}
    with (folder / "log").open("wb") as log:
        status = subprocess.call(command, cwd=folder, env=environment, stdout=log, stderr=log)
    printed = (folder / "log").read_text(errors="replace")
    inputs = re.search(r"number_of_executed_units: (\d+)", printed)
    outcome = "clean" if status == 0 else f"FAILED, see {folder / 'log'}"
    print(f"{target:14} {int(inputs[1]) if inputs else 0:9,} inputs, {outcome}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda path: Path(path).resolve())
    parser.add_argument("targets", nargs="*", choices=TARGETS, help="by default, all")
    parser.add_argument("--seconds", type=int, default=300, help="for each target")
    parser.add_argument("--jobs", type=int, default=os.process_cpu_count(), help="targets at once")
    arguments = parser.parse_args()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = [
            pool.submit(run, target, arguments.build, arguments.seconds)
            for target in arguments.targets or TARGETS
        ]
    sys.exit(not all(each.result() for each in runs))


main()
