"""Sedge compiled by Sedge must write the very objects that Sedge compiled by rustc does."""

import os
import tempfile
from argparse import Namespace
from pathlib import Path

from speed import RUST_FLAVOURS, whole_program
from toolchain import CACHE, HERE, TARGETS, Failed, compile_ir, load_table, must


def own_module(options: Namespace) -> Path:
    """Fat LTO leaves Sedge, its dependencies and the standard library in one module."""
    folder = CACHE / options.target / options.ir / "selfhost"
    folder.mkdir(parents=True, exist_ok=True)
    module: Path = folder / "sedge.bc"
    os.environ["RUSTFLAGS"] = " ".join(RUST_FLAVOURS[options.ir])
    build = ["cargo", "rustc", "--release", "--locked", "--target-dir", folder / "target"]
    only_sedge = ["-p", "sedge-cli", "--bin", "sedge", "--", f"--emit=llvm-bc={module}"]
    must("cargo", [*build, *only_sedge], 3000, HERE.parent.parent)
    return module


def main(options: Namespace) -> bool:
    programs = load_table(options.table, options.names)
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        second, first_object, second_object = (
            Path(scratch, name) for name in ("sedge", "first.o", "second.o")
        )
        compile_ir(options.llc, own_module(options), first_object)
        must("link", TARGETS[options.target].link([first_object], second))
        for name, program in programs.items():
            module = whole_program(name, program, options)
            try:
                compile_ir(options.llc, module, first_object)
                compile_ir([str(second), *options.llc[1:]], module, second_object)
                if first_object.read_bytes() != second_object.read_bytes():
                    raise Failed("the objects differ")
                print(f"{name:12}the same {first_object.stat().st_size} bytes", flush=True)
            except Failed as failure:
                failures += 1
                print(f"{name:12}FAIL {failure}", flush=True)
    print(f"{len(programs) - failures} passed, {failures} failed")
    return failures == 0
