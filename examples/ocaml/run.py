#!/usr/bin/env python3
"""Builds the programs here with Sedge and with ocamlopt, compares what they print, and times them.

Both builds compile their own copies of five modules of the installed standard library, which the
programs then use in place of the precompiled ones.
"""

import argparse
import math
import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
LIBRARY = ["list", "map", "set", "hashtbl", "buffer"]
# A program's argument is the share of its work to do, in percent.
WHOLE, PART = "100", "3"
# The runtime rounds this up to the smallest minor heap that it has.
SMALLEST_HEAP = "s=1"


def run(command: Sequence[str | Path], folder: Path, settings: str = "") -> bytes:
    environment = {**os.environ, "OCAMLRUNPARAM": settings}
    done = subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, timeout=600, check=False
    )
    if done.returncode != 0:
        sys.exit(f"{shlex.join(map(str, command))} failed in {folder} with {done.returncode}")
    return done.stdout


def build_exporter(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    sources = ["trees.ml", "export.ml"]
    for source in sources:
        shutil.copy(HERE / source, folder)
    libraries = ["-I", "+compiler-libs", "ocamlcommon.cmxa", "ocamloptcomp.cmxa"]
    run(["ocamlopt", *libraries, *sources, "-o", "export"], folder)
    return folder / "export"


def build(
    folder: Path,
    programs: list[str],
    compile_module: Callable[[str], object],
    more: list[Path],
) -> None:
    """Makes each program in `folder`, linked with `more` objects."""
    folder.mkdir(exist_ok=True)
    library = Path(run(["ocamlopt", "-where"], folder).decode().strip())
    for name in LIBRARY:
        shutil.copy(library / f"{name}.ml", folder)
        shutil.copy(library / f"{name}.mli", folder)
        run(["ocamlopt", "-c", f"{name}.mli"], folder)
        compile_module(name)
    for name in ["work", *programs]:
        shutil.copy(HERE / "programs" / f"{name}.ml", folder)
        compile_module(name)
    for name in programs:
        modules = [f"{module}.cmx" for module in [*LIBRARY, "work", name]]
        run(["ocamlopt", *modules, *more, "-o", name], folder)


def seconds(program: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run([program, WHOLE], program.parent)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(name: str, ours: Path, theirs: Path, share: str) -> None:
    for argument, settings in [(share, ""), (PART, SMALLEST_HEAP)]:
        expected = run([theirs / name, argument], theirs, settings)
        if not expected or run([ours / name, argument], ours, settings) != expected:
            sys.exit(f"{name} {argument} prints something else, with OCAMLRUNPARAM={settings}")


def main() -> None:
    known = sorted({path.stem for path in (HERE / "programs").glob("*.ml")} - {"work"})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sedge", help="the command, with any flags")
    parser.add_argument("--only", nargs="+", choices=known, default=known, metavar="PROGRAM")
    parser.add_argument("--quick", action="store_true", help="do little work, and time nothing")
    parser.add_argument("--runs", type=int, default=5, help="the fastest of so many counts")
    parser.add_argument("--max-run-time", type=float, help="fail above this geometric mean")
    parser.add_argument("--keep", type=Path, help="build in this folder, and leave it")
    options = parser.parse_args()
    command, *flags = shlex.split(options.sedge)
    sedge = [
        os.path.abspath(shutil.which(command) or command),
        *flags,
        "-relocation-model=pic",
    ]

    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).resolve()
        root.mkdir(parents=True, exist_ok=True)
        ours, theirs, export = (
            root / "sedge",
            root / "ocamlopt",
            build_exporter(root / "exporter"),
        )
        run(["cc", "-O2", "-fPIC", "-c", HERE / "frames.c"], root)

        def by_sedge(name: str) -> None:
            run([export, f"{name}.ml"], ours)
            run([*sedge, "-filetype=obj", f"{name}.tree", "-o", f"{name}.o"], ours)

        build(ours, options.only, by_sedge, [root / "frames.o"])
        build(
            theirs,
            options.only,
            lambda name: run(["ocamlopt", "-c", f"{name}.ml"], theirs),
            [],
        )
        for name in options.only:
            compare(name, ours, theirs, PART if options.quick else WHOLE)
        print(f"{len(options.only)} programs print what ocamlopt's builds print")
        if options.quick:
            return

        ratios = []
        print(f"{'seconds':12} {'Sedge':>7} {'ocamlopt':>9} {'ratio':>6}")
        for name in options.only:
            pairs = [(seconds(ours / name), seconds(theirs / name)) for _ in range(options.runs)]
            own, other = (min(times) for times in zip(*pairs, strict=True))
            ratios.append(own / other)
            print(f"{name:12} {own:7.3f} {other:9.3f} {own / other:6.2f}")
        mean = math.prod(ratios) ** (1 / len(ratios))
        print(f"geometric mean {mean:.3f}")
        if options.max_run_time is not None and mean > options.max_run_time:
            sys.exit(f"that is above {options.max_run_time}")


if __name__ == "__main__":
    main()
