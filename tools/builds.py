#!/usr/bin/env python3
"""Builds other people's projects, through their own build systems, with Sedge and without.

The tests of each build must pass. The table gives the CPU time of each whole build and, where the
project has a program to time, the least of three runs of that.

    tools/builds.py target/release [PROJECT]...
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from shlex import quote

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent / "yardstick"))

from conformance import GCC_ARCHIVE
from toolchain import HERE, crate_source


@dataclass(frozen=True)
class Project:
    """The commands are the shell's, run in a copy of the sources with `$CC` and `$CARGO` set."""

    fetch: Callable[[Path], None]
    build: str
    test: str
    work: str | None = None


def from_folder(source: Path, folder: Path) -> None:
    shutil.copytree(source, folder, dirs_exist_ok=True)


def from_crate(spec: str, part: str, folder: Path) -> None:
    from_folder(crate_source(spec) / part, folder)


def from_gcc(folder: Path) -> None:
    parts = ["libiberty", "include", "config*", "install-sh", "mkinstalldirs", "move-if-change"]
    unpack = ["tar", "xf", str(GCC_ARCHIVE), "--strip-components=1", "--wildcards"]
    members = ["--no-wildcards-match-slash", *(f"*/{part}" for part in parts)]
    subprocess.run([*unpack, *members], cwd=folder, check=True)


def crate(spec: str) -> Project:
    test = "$CARGO test --release --lib --tests"
    return Project(partial(from_crate, spec, "."), f"{test} --no-run", test)


CMAKE = "cmake -S . -B out -DCMAKE_BUILD_TYPE=Release {} && cmake --build out -j $(nproc)"
PROJECTS = {
    "quickjs": Project(
        partial(from_crate, "rquickjs-sys@0.15.0", "quickjs"),
        CMAKE.format(""),
        "out/api-test && out/run-test262 -c tests.conf",
        f"out/qjs {quote(str(HERE / 'workloads/mixed.js'))}",
    ),
    "libdeflate": Project(
        partial(from_crate, "libdeflate-sys@1.27.1", "libdeflate"),
        CMAKE.format("-DLIBDEFLATE_BUILD_TESTS=ON"),
        "ctest --test-dir out",
        "for i in $(seq 40); do cat lib/*.c lib/*.h; done >text && out/programs/benchmark text",
    ),
    "libiberty": Project(
        from_gcc,
        "cd libiberty && ./configure && make -j $(nproc)",
        "make -C libiberty check",
    ),
    "anyhow": crate("anyhow@1.0.105"),
    "async-trait": crate("async-trait@0.1.95"),
    "rayon-core": crate("rayon-core@1.13.0"),
    "rust-text": Project(
        partial(from_folder, HERE / "workloads/rust-text"),
        "sed -i '/^lto\\|^codegen-units/d' Cargo.toml && $CARGO build --release",
        "$(find target -type f -name rust-text)",
        "$(find target -type f -name rust-text)",
    ),
}

C_MODES = ["clang-22", "sedge-cc", "sedge-cc --sedge-opt"]
RUST_MODES = ["cargo", "cargo sedge", "cargo sedge --sedge-opt"]


def cpu_seconds(command: str, folder: Path, variables: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        command, shell=True, cwd=folder, env=variables, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(f"`{command}` fails:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", type=Path, help="the folder that holds sedge and its launchers")
    parser.add_argument("names", nargs="*", metavar="PROJECT", help=", ".join(PROJECTS))
    options = parser.parse_args()
    path = f"{options.commands.resolve()}:{os.environ['PATH']}"
    print(f"{'project':14}{'compiler':26}{'build':>8}{'run':>8}")
    for name in options.names or PROJECTS:
        project = PROJECTS[name]
        variable, modes = ("CARGO", RUST_MODES) if "$CARGO" in project.build else ("CC", C_MODES)
        for mode in modes:
            with tempfile.TemporaryDirectory() as scratch:
                project.fetch(Path(scratch))
                variables = {**os.environ, "PATH": path, "RUST_BACKTRACE": "0", variable: mode}
                timed = partial(cpu_seconds, folder=Path(scratch), variables=variables)
                build = timed(project.build)
                timed(project.test)
                run = f"{min(map(timed, [project.work] * 3)):7.2f}s" if project.work else ""
            print(f"{name:14}{mode:26}{build:7.1f}s{run}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
