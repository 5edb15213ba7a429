"""Debug information: that it is well formed, and how much of each variable's scope it covers."""

import json
import tempfile
from argparse import Namespace
from pathlib import Path

from speed import whole_program
from toolchain import TARGETS, compile_ir, load_table, must

COVERED = "sum_all_variables(#bytes in parent scope covered by DW_AT_location)"
WHOLE = "sum_all_variables(#bytes in parent scope)"
VARIABLES = "#source variables with location"


def coverage(llc: list[str], module: Path, options: Namespace) -> tuple[float, int]:
    """The share of the bytes in variables' scopes that have a location, and how many have any."""
    with tempfile.TemporaryDirectory() as scratch:
        obj, program = Path(scratch, "program.o"), Path(scratch, "program")
        compile_ir(llc, module, obj)
        must("link", TARGETS[options.target].link([obj], program))
        if llc is options.llc:
            must("verify", ["llvm-dwarfdump-22", "--verify", "--quiet", program])
        report = must("statistics", ["llvm-dwarfdump-22", "--statistics", program]).stdout
    counts = json.loads(report)
    return counts[COVERED] / counts[WHOLE], counts[VARIABLES]


def main(options: Namespace) -> bool:
    print(f"{'program':12}{'covered':>9}{'by llc':>9}{'ratio':>7}{'variables':>11}")
    failures = 0
    for name, program in load_table(options.table, options.names).items():
        module = whole_program(name, program, options)
        own, own_count = coverage(options.llc, module, options)
        peer, peer_count = coverage(["llc-22", "-O2"], module, options)
        ratios = own / peer, own_count / peer_count
        is_low = min(ratios) < options.min_coverage
        failures += is_low
        row = f"{name:12}{own:9.1%}{peer:9.1%}{ratios[0]:7.2f}{ratios[1]:11.2f}"
        print(row + "  FAIL" * is_low, flush=True)
    return failures == 0
