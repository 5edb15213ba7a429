"""Instructions run for each IR instruction compiled: a measure of speed that noise cannot move."""

import json
import re
import tempfile
from argparse import Namespace
from pathlib import Path

from speed import whole_program
from toolchain import Failed, as_text, compile_ir, load_table

INSTRUCTION = re.compile(rb"^  (?:%[^ ]+ = )?[a-z]", re.MULTILINE)


def instructions_run(llc: list[str], module: Path) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        counter = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={scratch}/counts"]
        outcome = compile_ir([*counter, *llc], module, Path(scratch, "out.o"))
    total = re.search(r"Collected : (\d+)", outcome.stderr)
    if not total:
        raise Failed(f"callgrind counted nothing: {outcome.complaint}")
    return int(total[1])


def main(options: Namespace) -> bool:
    baseline = json.loads(options.baseline.read_text()) if options.baseline.exists() else {}
    programs = load_table(options.table, options.names)
    failures = 0
    for name, program in programs.items():
        module = whole_program(name, program, options)
        size = len(INSTRUCTION.findall(as_text(module).read_bytes()))
        cost = round(instructions_run(options.llc, module) / size)
        if options.renew:
            baseline[name] = cost
        too_high = cost > baseline.get(name, 0) * (1 + options.max_rise)
        failures += too_high
        print(
            f"{name:12}{cost:6} for each of {size:7} instructions;"
            f" the baseline is {baseline.get(name, 'missing')}" + "  FAIL" * too_high,
            flush=True,
        )
    if options.renew:
        options.baseline.write_text(json.dumps(baseline, indent=1) + "\n")
    print(f"{len(programs) - failures} passed, {failures} failed")
    return failures == 0
