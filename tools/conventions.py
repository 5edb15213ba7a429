#!/usr/bin/env python3
"""Checks that Sedge's code and llc's can call each other, under every calling convention.

Each seed makes a module of callers and one of callees, with random signatures. Callees check their
arguments and overwrite every register; callers check the results and the values that they kept.
Some calls pass through a required tail call. All three pairings with Sedge in them must run clean.

    tools/conventions.py "target/release/sedge --verify" --seeds 20 --cpu x86-64-v3
"""

import argparse
import random
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

CONVENTIONS = [
    "ccc", "fastcc", "coldcc", "tailcc", "ghccc", "preserve_mostcc", "preserve_allcc",
    "preserve_nonecc", "swiftcc", "swifttailcc", "win64cc",
]  # fmt: skip
POPPING = ("tailcc", "swifttailcc")
FLOAT_BITS = {"half": 16, "float": 32, "double": 64, "x86_fp80": 80, "fp128": 128}
INTS = ["i8", "i16", "i32", "i64", "i64", "i64", "i128", "i1", "i96", "i192"]
VECTORS = [
    "<4 x i32>",
    "<2 x double>",
    "<8 x float>",
    "<2 x float>",
    "<4 x i8>",
    "<3 x i64>",
]
TYPES = INTS * 2 + list(FLOAT_BITS) + ["float", "double"] * 3 + VECTORS
REGISTERS = "rax rbx rcx rdx rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split()
CLOBBERS = ",".join(
    f"~{{{name}}}" for name in REGISTERS + [f"xmm{n}" for n in range(16)]
)
HEADER = 'target triple = "x86_64-unknown-linux-gnu"\ndeclare void @expect(i1 zeroext)\n'
SIDES = ("caller", "callee", "forwarder")
SUPPORT = """#include <stdlib.h>
extern void (*const tests[])(void);
void expect(_Bool holds) { if (!holds || (long)__builtin_frame_address(0) % 16) exit(1); }
int main(int count, char **arguments) { tests[atoi(arguments[count - 1])](); }
"""


def bits(ty: str) -> int:
    if ty.startswith("<"):
        lanes, element = ty[1:-1].split(" x ")
        return int(lanes) * bits(element)
    return FLOAT_BITS.get(ty) or int(ty[1:])


def constant(rng: random.Random, ty: str) -> str:
    if ty.startswith("<"):
        lanes, element = ty[1:-1].split(" x ")
        return (
            "<"
            + ", ".join(
                f"{element} {constant(rng, element)}" for _ in range(int(lanes))
            )
            + ">"
        )
    if ty in ("float", "double"):
        return "0x" + struct.pack(">d", rng.randrange(1 << 20) / 64).hex()
    formats = {
        "half": "0xH3{:03x}",
        "x86_fp80": "0xK4001C{:03x}000000000123",
        "fp128": "0xL{:016x}4000{:012x}",
    }
    if ty in formats:
        return formats[ty].format(rng.randrange(1 << 12), rng.randrange(1 << 40))
    return str(rng.getrandbits(bits(ty)))


@dataclass
class Parameter:
    ty: str
    value: str
    attributes: str = ""

    @property
    def is_copy(self) -> bool:
        return "byval" in self.attributes

    @property
    def passed(self) -> str:
        return "ptr" if self.is_copy else self.ty

    def spelled(self, name: str) -> str:
        return f"{self.passed} {self.attributes} {name}"


@dataclass
class Test:
    """One call, as lines of IR that are added to as they are needed."""

    rng: random.Random
    number: int
    convention: str
    globals: list[str] = field(default_factory=list)
    count: int = 0

    def fresh(self) -> str:
        self.count += 1
        return f"t{self.number}.{self.count}"

    def parameters(self) -> list[Parameter]:
        rng = self.rng
        if self.convention == "ghccc":
            types = ["i64"] * rng.randrange(11) + ["double", "float"] * rng.randrange(4)
            return [Parameter(ty, constant(rng, ty)) for ty in types]
        made = []
        for _ in range(rng.choice([0, 2, 5, 9, 14, 22])):
            ty = rng.choice(TYPES)
            # llc crashes if only one of this convention's registers is left for a pair.
            if self.convention == "preserve_nonecc" and ty == "i128" and len(made) > 2:
                continue
            attributes = (
                rng.choice(["", "signext", "zeroext"]) if ty in ("i8", "i16") else ""
            )
            if rng.random() < 0.08 and self.convention not in POPPING:
                ty = f"i{8 * rng.choice([1, 3, 7, 12, 24, 41, 300])}"
                attributes = (
                    f"byval([{bits(ty) // 8} x i8]) align {rng.choice([1, 8, 16])}"
                )
            made.append(Parameter(ty, constant(rng, ty), attributes))
        roles = (
            ["swiftself", "swiftasync"]
            if self.convention.startswith("swift")
            else ["nest"]
        )
        for role in roles:
            if rng.random() < 0.25 and self.convention != "preserve_nonecc":
                made.append(
                    Parameter(
                        "ptr", f"inttoptr (i64 {rng.getrandbits(40)} to ptr)", role
                    )
                )
        return made

    def variable(self, ty: str, value: str) -> str:
        name = "@" + self.fresh()
        self.globals.append(f"{name} = internal global {ty} {value}, align 32")
        return name

    def load(self, lines: list[str], ty: str, value: str) -> str:
        name = "%" + self.fresh()
        lines.append(f"{name} = load volatile {ty}, ptr {self.variable(ty, value)}")
        return name

    def argument(self, lines: list[str], parameter: Parameter) -> str:
        if parameter.is_copy:
            return parameter.spelled(self.variable(parameter.ty, parameter.value))
        if self.rng.random() < 0.3:
            return parameter.spelled(parameter.value)
        return parameter.spelled(self.load(lines, parameter.ty, parameter.value))

    def check(self, lines: list[str], ty: str, name: str, value: str) -> None:
        new, integer = "%" + self.fresh(), "ptr" if ty == "ptr" else f"i{bits(ty)}"
        lines += [
            f"{new}.a = bitcast {ty} {name} to {integer}",
            f"{new}.b = bitcast {ty} {value} to {integer}",
            f"{new} = icmp eq {integer} {new}.a, {new}.b",
            f"call void @expect(i1 zeroext {new})",
        ]


def define(head: str, lines: list[str]) -> str:
    return f"define {head} nounwind {{\n  " + "\n  ".join(lines) + "\n}"


def make(rng: random.Random, number: int) -> tuple[str, str, str]:
    """The caller, the callee and any forwarder of one test."""
    test = Test(rng, number, rng.choice(CONVENTIONS))
    convention, parameters = test.convention, test.parameters()
    types = [rng.choice(TYPES) for _ in range(rng.choice([0, 1, 1, 2, 3, 5]))]
    # llc restores a result register that these conventions also preserve, and so loses results.
    if convention in ("ghccc", "coldcc"):
        types = ["i64"][: len(types) if convention == "coldcc" else 0]
    results = [Parameter(ty, constant(rng, ty)) for ty in types]
    returned = "{" + ", ".join(types) + "}" if types else "void"
    is_variadic = convention in ("ccc", "win64cc") and rng.random() < 0.3
    unnamed = [
        rng.choice(["i32", "i64", "double"])
        for _ in range(rng.randrange(20) * is_variadic)
    ]
    extras = [Parameter(ty, constant(rng, ty)) for ty in unnamed]

    def head(name: str, of: list[Parameter]) -> str:
        spelled = [
            parameter.spelled(f"%p{index}") for index, parameter in enumerate(of)
        ]
        return f"{convention} {returned} @{name}{number}({', '.join(spelled + ['...'] * is_variadic)})"

    def call(name: str, of: list[Parameter], arguments: list[str]) -> str:
        signature = (
            f"({', '.join([parameter.passed for parameter in of] + ['...'])}) "
            * is_variadic
        )
        return f"call {convention} {returned} {signature}@{name}{number}({', '.join(arguments)})"

    lines = [f'call void asm sideeffect "", "{CLOBBERS}"()'] * (rng.random() < 0.7)
    for index, parameter in enumerate(parameters):
        name = f"%p{index}"
        if parameter.is_copy:
            lines.append(f"{name}.copy = load {parameter.ty}, ptr {name}, align 1")
            name += ".copy"
        test.check(lines, parameter.ty, name, parameter.value)
    if is_variadic:
        lines += ["%list = alloca [3 x ptr]", "call void @llvm.va_start(ptr %list)"]
    for index, extra in enumerate(extras):
        lines.append(f"%extra{index} = va_arg ptr %list, {extra.ty}")
        test.check(lines, extra.ty, f"%extra{index}", extra.value)
    whole = ", ".join(f"{result.ty} {result.value}" for result in results)
    lines.append(f"ret {returned} {{{whole}}}" if types else "ret void")
    callee = [define(head("callee", parameters), lines), *test.globals]
    test.globals = []

    forwarder = [f"declare {head('callee', parameters)}"]
    target, outer, lines = "callee", parameters, []
    if rng.random() < 0.5 and can_forward(convention, parameters, types):
        target = "forward"
        if convention in POPPING:
            outer = test.parameters()
        order = list(range(len(outer)))
        if convention not in POPPING:
            # Exchange arguments of one kind, so that the forwarder must put them back.
            order.sort(key=lambda index: (outer[index].ty, outer[index].attributes))
            back = sorted(
                order,
                key=lambda index: (
                    outer[index].ty,
                    outer[index].attributes,
                    rng.random(),
                ),
            )
            source = dict(zip(order, back, strict=True))
            outer = [
                parameters[next(k for k, v in source.items() if v == index)]
                for index in range(len(outer))
            ]
            arguments = [
                parameter.spelled(f"%p{source[index]}")
                for index, parameter in enumerate(parameters)
            ]
        else:
            spare = {parameter.ty: index for index, parameter in enumerate(outer)}
            arguments = []
            for parameter in parameters:
                if parameter.ty in spare:
                    outer[index := spare.pop(parameter.ty)].value = parameter.value
                    arguments.append(parameter.spelled(f"%p{index}"))
                else:
                    arguments.append(test.argument(lines, parameter))
        jump = "musttail " + call(
            "callee", parameters, arguments + ["..."] * is_variadic
        )
        lines += [f"%r = {jump}", f"ret {returned} %r"] if types else [jump, "ret void"]
        forwarder += [define(head("forward", outer), lines), *test.globals]
        test.globals = []

    lines = []
    kept = [
        Parameter(ty, constant(rng, ty))
        for ty in rng.choices(["i64", "double", "<8 x float>"], k=16)
    ]
    names = [test.load(lines, value.ty, value.value) for value in kept]
    arguments = [test.argument(lines, parameter) for parameter in outer + extras]
    lines.append(("%r = " if types else "") + call(target, outer, arguments))
    for index, result in enumerate(results):
        lines.append(f"%r{index} = extractvalue {returned} %r, {index}")
        test.check(lines, result.ty, f"%r{index}", result.value)
    for name, value in zip(names, kept, strict=True):
        test.check(lines, value.ty, name, value.value)
    caller = [
        f"declare {head(target, outer)}",
        define(f"void @test{number}()", [*lines, "ret void"]),
        *test.globals,
    ]
    return "\n".join(caller), "\n".join(callee), "\n".join(forwarder)


def can_forward(
    convention: str, parameters: list[Parameter], results: list[str]
) -> bool:
    """Whether a required tail call can pass these on: in registers that it may change, and with
    results that need no memory."""
    if convention in ("coldcc", "preserve_mostcc", "preserve_allcc"):
        return False
    if convention == "preserve_nonecc" and any(parameter.is_copy for parameter in parameters):
        return False  # llc crashes.
    has_role = any(parameter.ty == "ptr" for parameter in parameters)
    return (
        len(results) < 2
        and sum(map(bits, results)) <= 128
        and not (has_role and convention == "tailcc")
    )


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def check_seed(seed: int, options: argparse.Namespace, folder: Path) -> Counter[str]:
    """Runs one seed's tests, prints each failure, and counts the outcomes."""
    rng = random.Random(seed)
    tests = [make(rng, number) for number in range(options.tests)]
    entries = ", ".join(f"ptr @test{number}" for number in range(options.tests))
    table = f"@tests = constant [{options.tests} x ptr] [{entries}]"
    commands = {"sedge": options.sedge.split(), "llc": ["llc-22"]}
    flags = ["-filetype=obj", "-relocation-model=pic", f"-mcpu={options.cpu}"]
    for index, side in enumerate(SIDES):
        source = folder / f"{side}.ll"
        source.write_text("\n".join([HEADER, *(test[index] for test in tests), table * (index == 0)]))
        for name, command in commands.items():
            run(*command, *flags, source, "-o", folder / f"{side}-{name}.o")

    def failures(*compilers: str) -> set[int]:
        program = folder / "-".join(compilers)
        objects = [folder / f"{side}-{name}.o" for side, name in zip(SIDES, compilers, strict=True)]
        # A stub that binds lazily overwrites registers that some of these conventions use.
        run("cc", "-o", program, "-Wl,-z,now", folder / "support.o", *objects)
        return {number for number in range(options.tests) if subprocess.run([program, str(number)], check=False).returncode}

    # Where llc's code cannot call itself, it is no reference.
    excused = failures("llc", "llc", "llc")
    wrong: set[int] = set()
    for compilers in [("sedge", "sedge", "sedge"), ("sedge", "llc", "sedge"), ("llc", "sedge", "sedge")]:
        for number in sorted(failures(*compilers) - (excused if "llc" in compilers else set())):
            print(f"seed {seed}, test {number} fails with {dict(zip(SIDES, compilers, strict=True))}")
            wrong.add(number)
    agree = options.tests - len(wrong | excused)
    return Counter({"agree": agree, "are wrong": len(wrong), "fail with llc alone": len(excused - wrong)})


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sedge", help="the command to check, with any flags")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--tests", type=int, default=60, help="for each seed")
    parser.add_argument("--cpu", default="x86-64")
    parser.add_argument(
        "--keep", type=Path, help="work in this folder, and leave the files there"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(exist_ok=True)
        (folder / "support.c").write_text(SUPPORT)
        run("cc", "-c", "-o", folder / "support.o", folder / "support.c")
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        outcomes = sum((check_seed(seed, options, folder) for seed in seeds), Counter[str]())
    print(", ".join(f"{count} calls {outcome}" for outcome, count in outcomes.items()))
    return int(outcomes["are wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
