"""Fresh csmith programs, run in memory by Sedge and by LLVM's `lli`. Nothing of them is kept."""

import tempfile
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from conformance import WORKERS
from toolchain import TARGETS, emit_ir, must, run

FLAVOURS = ["ssa", "O2", "v3"]
# Many programs loop for ever, and nearly all the others end at once.
CPU_LIMIT = ["prlimit", "--cpu=1"]


def judge(options: Namespace, seed: int) -> str | None:
    """The empty string for a pass, the reason for a failure, None if `lli` cannot run it."""
    flavour = FLAVOURS[seed % len(FLAVOURS)]
    with tempfile.TemporaryDirectory() as scratch:
        source, module = Path(scratch, "program.c"), Path(scratch, "program.bc")
        must("csmith", ["csmith", "--seed", seed, "-o", source], cwd=Path(scratch))
        emit_ir(source, module, flavour, TARGETS["x86_64"], ["-I/usr/include/csmith"])
        expected = run([*CPU_LIMIT, "lli-22", "-O0", "--jit-kind=mcjit", module])
        if expected.status != 0:
            return None
        actual = run([options.llc[0], "run", *options.llc[1:], module], 60)
    if actual.status != 0:
        return f"seed {seed} with --ir {flavour}: {actual.complaint}"
    return "" if actual.stdout == expected.stdout else f"seed {seed} with --ir {flavour}: wrong"


def main(options: Namespace) -> bool:
    passed = failed = 0
    with ThreadPoolExecutor(WORKERS) as pool:
        seeds = range(options.first, options.first + options.count)
        for verdict in pool.map(partial(judge, options), seeds):
            passed, failed = passed + (verdict == ""), failed + bool(verdict)
            if verdict:
                print(f"  FAIL {verdict}", flush=True)
    print(f"{passed} passed, {failed} failed, {options.count - passed - failed} skipped")
    return passed > 0 and failed == 0
