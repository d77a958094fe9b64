"""Makes the archive of a build: the program, its libraries and their licences, and the manual."""

import argparse
import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
# The conda packages that are compiled into the program, and so leave no library.
BUILT_IN = {"cli11", "libboost-headers", "quickjs"}
# conda writes its own folder into libraries, as the place of their settings and plug-ins. On
# another machine anybody might own that folder, so they are pointed at ones that only root can.
NEW_PREFIX = b"/opt/parallax"
SYSTEM_PATHS = {
    b"/ssl/cacert.pem": b"/etc/ssl/certs/ca-certificates.crt",
    b"/ssl/cert.pem": b"/etc/ssl/certs/ca-certificates.crt",
    b"/ssl/certs": b"/etc/ssl/certs",
    b"/share/terminfo": b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo",
}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def find_libraries(program: Path, deps: Path) -> dict[str, Path]:
    """By the name that each is loaded under. Those of glibc are left to the system."""
    loaded = re.findall(r"^\s*(\S+) => (.+) \(0x", output_of("ldd", program), re.MULTILINE)
    files = {name: Path(path).resolve() for name, path in loaded}
    return {name: path for name, path in files.items() if path.is_relative_to(deps)}


def relocate(library: bytes, prefix: Path) -> bytes:
    """Each string keeps its place, and may grow into the zeros that conda left after it."""
    old = bytes(prefix)

    def replace(found: re.Match[bytes]) -> bytes:
        text = SYSTEM_PATHS.get(found[1]) or (old + found[1]).replace(old, NEW_PREFIX)
        if len(text) >= len(found[0]):
            sys.exit(f"a library has no room for the path {text.decode()}")
        return text.ljust(len(found[0]), b"\0")

    return re.sub(re.escape(old) + rb"([^\0]*)\0+", replace, library)


def add_program(program: Path, tools: Path, target: Path) -> None:
    target.parent.mkdir()
    [strip] = tools.glob("*-conda-linux-gnu-strip")
    output_of(strip, "--strip-debug", "-o", target, program)
    with tempfile.NamedTemporaryFile("w", suffix=".cmake") as script:
        script.write(f'file(RPATH_SET FILE [[{target}]] NEW_RPATH "$ORIGIN/../lib")')
        script.flush()
        output_of(tools / "cmake", "-P", script.name)


def add_licences(libraries: Iterable[Path], deps: Path, target: Path) -> None:
    prefix = deps / "build"
    files = {str(path.relative_to(prefix)) for path in libraries if path.is_relative_to(prefix)}
    # Those of GCC's libraries, and of Snowball.
    shutil.copytree(prefix / "share/licenses", target)
    shutil.copytree(max(deps.glob("duckdb-*/licenses")), target / "duckdb")
    shutil.copy(SOURCE / "studio/dist/licenses.txt", target / "studio.txt")
    index = ["These are conda-forge's builds, whose recipes name their sources.\n"]
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        name, licence = package["name"], package["license"]
        if name not in BUILT_IN and files.isdisjoint(package["files"]):
            continue
        index.append(f"{name} {package['version']} ({package['build']}): {licence}")
        texts = Path(package["extracted_package_dir"], "info/licenses")
        if texts.is_dir():
            shutil.copytree(texts, target / name)
        elif "GCC-exception" not in licence:
            sys.exit(f"the licence of {name} is not in {texts}: remove {prefix}.conda, and retry")
    (target / "PACKAGES.txt").write_text("\n".join(index) + "\n")


def assemble(build: Path, deps: Path, root: Path) -> None:
    program = build / "bin/parallax"
    libraries = find_libraries(program, deps)
    (root / "lib").mkdir(parents=True)
    for name, path in libraries.items():
        (root / "lib" / name).write_bytes(relocate(path.read_bytes(), deps / "build"))
    add_program(program, deps / "build/bin", root / "bin/parallax")
    add_licences(libraries.values(), deps, root / "licenses")
    (root / "spark").mkdir()
    for name in ("parallax-spark.jar", "parallax_spark.py"):
        shutil.copy(build / "spark" / name, root / "spark")
    shutil.copytree(SOURCE / "docs", root / "docs")
    for name in ("README.md", "CHANGELOG.md", "LICENSE"):
        shutil.copy(SOURCE / name, root)
    for name in ("Dockerfile", "parallax.service"):
        shutil.copy(SOURCE / "package" / name, root)


def owned_by_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry.replace(uid=0, gid=0, uname="root", gname="root", mode=mode, deep=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("output", type=Path, help="the folder to put the archive in")
    parser.add_argument("--level", type=int, default=6, help="of gzip")
    arguments = parser.parse_args()
    version = output_of(arguments.build / "bin/parallax", "--version").strip()
    name = f"parallax-{version}-linux-{platform.machine()}"
    with tempfile.TemporaryDirectory(dir=arguments.output) as scratch:
        root, packed = Path(scratch, name), Path(scratch, f"{name}.tar.gz")
        assemble(arguments.build, (SOURCE / ".deps").resolve(), root)
        with tarfile.open(packed, "w:gz", compresslevel=arguments.level) as archive:
            archive.add(root, name, filter=owned_by_root)
        print(packed.replace(arguments.output / packed.name))


if __name__ == "__main__":
    main()
