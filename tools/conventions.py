#!/usr/bin/env python3
"""Checks that Sedge's code and llc's can call each other, under every convention of x86-64.

Each seed makes a module of callers and one of callees, with random signatures. Callees check their
arguments and overwrite every register; callers check the results and the values that they kept.
Some calls pass through a required tail call, which is always Sedge's when the other side is llc's.

    tools/conventions.py "target/release/sedge --verify" --seeds 20 --cpu x86-64-v3
"""

import argparse
import random
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

CONVENTIONS = [
    "ccc", "fastcc", "coldcc", "tailcc", "ghccc", "preserve_mostcc", "preserve_allcc",
    "preserve_nonecc", "swiftcc", "swifttailcc", "win64cc", "x86_regcallcc",
]  # fmt: skip
POPPING = ("tailcc", "swifttailcc")
ROLELESS = ("preserve_nonecc", "x86_regcallcc")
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
REGISTERS = ["rax", "rbx", "rcx", "rdx", "rsi", "rdi", *(f"r{n}" for n in range(8, 16))]
CLOBBERS = ",".join(f"~{{{name}}}" for name in REGISTERS + [f"xmm{n}" for n in range(16)])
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
            "<" + ", ".join(f"{element} {constant(rng, element)}" for _ in range(int(lanes))) + ">"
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
    """Random values, and the lines of IR that load and check them."""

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
        made: list[Parameter] = []
        for _ in range(rng.choice([0, 2, 5, 9, 14, 22])):
            ty = rng.choice(TYPES)
            # llc crashes if only one of this convention's registers is left for a pair.
            if self.convention == "preserve_nonecc" and ty == "i128" and len(made) > 2:
                continue
            # Sedge refuses the first of these, and llc the second.
            if self.convention == "x86_regcallcc" and ty in ("x86_fp80", "half"):
                continue
            attributes = rng.choice(["", "signext", "zeroext"]) if ty in ("i8", "i16") else ""
            if rng.random() < 0.08 and self.convention not in POPPING:
                ty = f"i{8 * rng.choice([1, 3, 7, 12, 24, 41, 300])}"
                attributes = f"byval([{bits(ty) // 8} x i8]) align {rng.choice([1, 8, 16])}"
            made.append(Parameter(ty, constant(rng, ty), attributes))
        roles = ["swiftself", "swiftasync"] if self.convention.startswith("swift") else ["nest"]
        for role in roles:
            if rng.random() < 0.25 and self.convention not in ROLELESS:
                made.append(Parameter("ptr", f"inttoptr (i64 {rng.getrandbits(40)} to ptr)", role))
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


class Call(Test):
    """A test's signature, and the three functions that have it."""

    def __init__(self, rng: random.Random, number: int) -> None:
        super().__init__(rng, number, rng.choice(CONVENTIONS))
        self.named = self.parameters()
        types = [rng.choice(TYPES) for _ in range(rng.choice([0, 1, 1, 2, 3, 5]))]
        # llc loses any other result under coldcc, as it restores the register that holds it.
        if self.convention in ("ghccc", "coldcc"):
            types = ["i64"][: len(types) if self.convention == "coldcc" else 0]
        if self.convention == "x86_regcallcc":
            types = [ty for ty in types if ty != "half"]
        self.results = [Parameter(ty, constant(rng, ty)) for ty in types]
        self.returned = "{" + ", ".join(types) + "}" if types else "void"
        self.dots = ["..."] * (self.convention in ("ccc", "win64cc") and rng.random() < 0.3)
        types = rng.choices(["i32", "i64", "double"], k=rng.randrange(20) * len(self.dots))
        self.unnamed = [Parameter(ty, constant(rng, ty)) for ty in types]

    def head(self, name: str, parameters: list[Parameter]) -> str:
        spelled = [parameter.spelled(f"%p{index}") for index, parameter in enumerate(parameters)]
        listed = ", ".join(spelled + self.dots)
        return f"{self.convention} {self.returned} @{name}{self.number}({listed})"

    def call(self, kind: str, name: str, arguments: list[str]) -> str:
        types = ", ".join([parameter.passed for parameter in self.named] + self.dots)
        returned = f"{self.returned} ({types})" if self.dots else self.returned
        call = f"{kind} {self.convention} {returned} @{name}{self.number}({', '.join(arguments)})"
        return f"%r = {call}" if self.results else call

    def part(self, declaration: str, head: str, lines: list[str]) -> str:
        """A function, with what it needs of its module."""
        variables, self.globals = self.globals, []
        body = "\n  ".join(lines)
        return "\n".join([declaration, f"define {head} nounwind {{\n  {body}\n}}", *variables])

    def callee(self) -> str:
        lines = [f'call void asm sideeffect "", "{CLOBBERS}"()'] * (self.rng.random() < 0.7)
        for index, parameter in enumerate(self.named):
            name = f"%p{index}"
            if parameter.is_copy:
                lines.append(f"{name}.copy = load {parameter.ty}, ptr {name}, align 1")
                name += ".copy"
            self.check(lines, parameter.ty, name, parameter.value)
        if self.dots:
            lines += ["%list = alloca [3 x ptr]", "call void @llvm.va_start(ptr %list)"]
        for index, extra in enumerate(self.unnamed):
            lines.append(f"%extra{index} = va_arg ptr %list, {extra.ty}")
            self.check(lines, extra.ty, f"%extra{index}", extra.value)
        whole = ", ".join(f"{result.ty} {result.value}" for result in self.results)
        lines.append(f"ret {self.returned} {{{whole}}}" if self.results else "ret void")
        return self.part("", self.head("callee", self.named), lines)

    def can_forward(self) -> bool:
        """Whether a required tail call can pass the arguments on, and llc compile it."""
        has_copy = any(parameter.is_copy for parameter in self.named)
        has_role = any(parameter.ty == "ptr" for parameter in self.named)
        return (
            self.convention not in ("coldcc", "preserve_mostcc", "preserve_allcc", "x86_regcallcc")
            and not (has_copy and self.convention in ("preserve_nonecc", "win64cc"))
            and not (has_role and self.convention == "tailcc")
            and len(self.results) < 2
            and all(bits(result.ty) <= 128 for result in self.results)
        )

    def forwarder(self) -> tuple[str, list[Parameter]]:
        """A function that finds the callee's arguments anywhere among its own, and those."""
        if self.convention in POPPING:
            own = self.parameters()
        else:
            own = [replace(parameter) for parameter in self.named]
        spare = self.rng.sample(range(len(own)), len(own))
        lines: list[str] = []
        arguments = []
        for parameter in self.named:
            kind = (parameter.ty, parameter.attributes)
            index = next((i for i in spare if (own[i].ty, own[i].attributes) == kind), None)
            if index is None:
                arguments.append(self.argument(lines, parameter))
            else:
                spare.remove(index)
                own[index].value = parameter.value
                arguments.append(parameter.spelled(f"%p{index}"))
        lines.append(self.call("musttail call", "callee", arguments + self.dots))
        lines.append(f"ret {self.returned} %r" if self.results else "ret void")
        declaration = f"declare {self.head('callee', self.named)}"
        return self.part(declaration, self.head("forward", own), lines), own

    def caller(self, target: str, parameters: list[Parameter]) -> str:
        lines: list[str] = []
        types = self.rng.choices(["i64", "double", "<8 x float>"], k=16)
        kept = [Parameter(ty, constant(self.rng, ty)) for ty in types]
        names = [self.load(lines, value.ty, value.value) for value in kept]
        arguments = [self.argument(lines, parameter) for parameter in parameters + self.unnamed]
        lines.append(self.call("call", target, arguments))
        for index, result in enumerate(self.results):
            lines.append(f"%r{index} = extractvalue {self.returned} %r, {index}")
            self.check(lines, result.ty, f"%r{index}", result.value)
        for name, value in zip(names, kept, strict=True):
            self.check(lines, value.ty, name, value.value)
        declaration = f"declare {self.head(target, parameters)}"
        return self.part(declaration, f"void @test{self.number}()", [*lines, "ret void"])

    def sides(self) -> tuple[str, str, str]:
        """The caller, the callee and any forwarder."""
        if self.rng.random() < 0.5 and self.can_forward():
            forwarder, parameters = self.forwarder()
            return self.caller("forward", parameters), self.callee(), forwarder
        return self.caller("callee", self.named), self.callee(), ""


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def check_seed(seed: int, options: argparse.Namespace, folder: Path) -> Counter[str]:
    """Runs one seed's tests, prints each failure, and counts the outcomes."""
    rng = random.Random(seed)
    tests = [Call(rng, number).sides() for number in range(options.tests)]
    entries = ", ".join(f"ptr @test{number}" for number in range(options.tests))
    table = f"@tests = constant [{options.tests} x ptr] [{entries}]"
    commands = {"sedge": options.sedge.split(), "llc": ["llc-22"]}
    flags = ["-filetype=obj", "-relocation-model=pic", f"-mcpu={options.cpu}"]
    for index, side in enumerate(SIDES):
        source = folder / f"{side}.ll"
        source.write_text(
            "\n".join([HEADER, *(test[index] for test in tests), table * (index == 0)])
        )
        for name, command in commands.items():
            run(*command, *flags, source, "-o", folder / f"{side}-{name}.o")

    def failures(*compilers: str) -> set[int]:
        program = folder / "-".join(compilers)
        objects = [folder / f"{side}-{name}.o" for side, name in zip(SIDES, compilers, strict=True)]
        # A stub that binds lazily overwrites registers that some of these conventions use.
        run("cc", "-o", program, "-Wl,-z,now", folder / "support.o", *objects)
        return {
            number
            for number in range(options.tests)
            if subprocess.run([program, str(number)], check=False).returncode
        }

    # Where llc's code cannot call itself, it is no reference.
    excused = failures("llc", "llc", "llc")
    wrong: set[int] = set()
    for compilers in [
        ("sedge", "sedge", "sedge"),
        ("sedge", "llc", "sedge"),
        ("llc", "sedge", "sedge"),
    ]:
        for number in sorted(failures(*compilers) - (excused if "llc" in compilers else set())):
            print(
                f"seed {seed}, test {number} fails with {dict(zip(SIDES, compilers, strict=True))}"
            )
            wrong.add(number)
    agree = options.tests - len(wrong | excused)
    return Counter(
        {"agree": agree, "are wrong": len(wrong), "fail with llc alone": len(excused - wrong)}
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sedge", help="the command to check, with any flags")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--tests", type=int, default=60, help="for each seed")
    parser.add_argument("--cpu", default="x86-64")
    parser.add_argument("--keep", type=Path, help="work in this folder, and leave the files there")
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
