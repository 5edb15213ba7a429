#!/usr/bin/env python3
"""Debugs the programs in `debugging/` with gdb, and checks their DWARF with llvm-dwarfdump.

In a program, a comment that starts with `>` is a command, in which `@name` stands for the line that
ends in `// @name`. One that starts with `=` is text that the command must print, in which `...`
stands for anything. A command that starts with `>>` is left out under `--opt`, which loses the
variables that go round a loop.

    tools/debugging.py target/release/sedge
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "debugging"
SEPARATOR = "-- next command --"


@dataclass(frozen=True)
class Mode:
    """What the front end and Sedge are asked for."""

    level: int
    flags: tuple[str, ...] = ()
    is_text: bool = False
    clang: tuple[str, ...] = ("clang-22",)


MODES = [
    Mode(0, ("-O0",)),
    Mode(2),
    Mode(2, ("-dwarf-version=4", "--few-registers"), is_text=True),
    Mode(2, ("-filetype=asm",)),
    Mode(2, ("--opt",), clang=("clang-22", "-Xclang", "-disable-llvm-passes")),
    Mode(2, clang=("clang-14",)),
    Mode(2, is_text=True, clang=("clang-16",)),
]


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stdout[-4000:]}{done.stderr}")
    return done.stdout


def build(sedge: list[str], source: Path, mode: Mode, folder: Path) -> Path:
    module = folder / ("module.ll" if mode.is_text else "module.bc")
    libraries = ["-lstdc++"]
    if source.suffix == ".rs":
        kind = "llvm-ir" if mode.is_text else "llvm-bc"
        flags = ["--edition=2024", "-g", f"-Copt-level={mode.level}", "-Ccodegen-units=1"]
        run("rustc", *flags, "-Cprefer-dynamic", f"--emit={kind}", source, "-o", module)
        home = run("rustc", "--print=target-libdir").strip()
        libraries = [*map(str, Path(home).glob("libstd-*.so")), f"-Wl,-rpath,{home}"]
    elif source.suffix == ".tree":
        module = source
    else:
        form = "-S" if mode.is_text else "-c"
        run(*mode.clang, "-g", f"-O{mode.level}", "-fPIE", form, "-emit-llvm", source, "-o", module)
    code = folder / ("code.s" if "-filetype=asm" in mode.flags else "code.o")
    run(*sedge, "-filetype=obj", "-relocation-model=pic", *mode.flags, module, "-o", code)
    run("cc", code, *libraries, "-o", folder / "program")
    return folder / "program"


def script_of(source: Path, mode: Mode) -> list[tuple[str, list[str]]]:
    """Each command, with what it must print."""
    lines = source.read_text().splitlines()
    places = {
        found[1]: f"{source.name}:{number}"
        for number, line in enumerate(lines, 1)
        if (found := re.search(r"// @(\w+)$", line))
    }
    script: list[tuple[str, list[str]]] = []
    wanted: list[str] = []
    for line in lines:
        if found := re.match(r"(?://|;)(>>?) (.*)", line):
            wanted = []
            if found[1] == ">" or "--opt" not in mode.flags:
                script.append((re.sub(r"@(\w+)", lambda name: places[name[1]], found[2]), wanted))
        elif found := re.match(r"(?://|;)= (.*)", line):
            wanted.append(found[1])
    return script


def complaints(source: Path, mode: Mode, program: Path) -> list[str]:
    script = script_of(source, mode)
    words = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off"]
    words += ["-ex", "set print entry-values no"]
    for command, _ in script:
        words += ["-ex", f"echo {SEPARATOR}", "-ex", command]
    done = subprocess.run(
        [*words, program], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    found, outputs = [], done.stdout.split(SEPARATOR)[1:]
    if len(outputs) < len(script):
        return [f"gdb ends early:\n{done.stdout[-2000:]}"]
    for (command, wanted), output in zip(script, outputs, strict=True):
        for text in wanted:
            pattern = re.escape(text).replace(re.escape("..."), ".*")
            if command.startswith("print"):
                pattern = rf"^\$\d+ = {pattern}$"
            if not re.search(pattern, output, re.MULTILINE):
                found.append(f"`{command}` should print `{text}`, but prints:\n{output}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sedge", type=shlex.split)
    sedge = parser.parse_args().sedge
    sessions = failures = 0
    for source in sorted(PROGRAMS.iterdir()):
        for mode in MODES:
            if source.suffix not in (".c", ".cpp") and mode.clang != MODES[0].clang:
                continue
            with tempfile.TemporaryDirectory() as folder:
                program = build(sedge, source, mode, Path(folder))
                run("llvm-dwarfdump-22", "--verify", program)
                found = complaints(source, mode, program)
            sessions += 1
            failures += bool(found)
            for complaint in found:
                print(f"{source.name}, {mode}: {complaint}")
    print(f"{sessions - failures} of {sessions} debugging sessions go as they should")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
