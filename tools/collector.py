#!/usr/bin/env python3
"""Runs generated x86-64 programs under a collector that moves every object at every safepoint.

Each seed gives a C program on pointers of address space 1, into which `opt-22` puts statepoints; and
one as trees, with handlers, a pinned register and conventions of its own. However they are compiled,
they must print what the C prints when nothing moves. `llvm-readobj-22` must read the stack map.
"""

import argparse
import random
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

RUNTIME = Path(__file__).resolve().parent.parent / "tests" / "runtime"
MODES = ["", "--opt", "--few-registers", "--opt --few-registers", "-O0"]
PIPELINES = ["function(sroa)", "default<O2>"]
FUNCTIONS, OBJECTS, NUMBERS = 5, 9, 6

PRELUDE = """
#ifndef MANAGED
#define MANAGED __attribute__((address_space(1)))
#endif
typedef unsigned long word;
typedef struct node MANAGED *object;
struct node { object links[2]; word numbers[4]; };
typedef word MANAGED *inner;
object allocate(long, long);
static word pinned;
#include <setjmp.h>
static struct trap { jmp_buf jump; struct trap *outer; } *top;
static object thrown;
#define RAISE(o) thrown = o, longjmp(top->jump, 1)
#define TRY(body, o, handler) { struct trap trap = {.outer = top}; top = &trap; \\
    if (!setjmp(trap.jump)) { body; top = trap.outer; } \\
    else { top = trap.outer, o = thrown; handler } }
void poll_heap(void);
int printf(const char *, ...);
static object make(word n) {
    object o = allocate(2, 4);
    o->links[0] = o->links[1] = o, o->numbers[n & 3] = n;
    return o;
}
"""
STILL_HEAP = """
#include <stdlib.h>
void *allocate(long pointers, long numbers) { return calloc(pointers + numbers, 8); }
void poll_heap(void) {}
"""
TREE_PRELUDE = """sedge tree 1
(pinned r15)
(convention bare (rax rbx rsi rdx) (rbx) ())
(convention popping [callee_pops] (rdi r12) (rax) (rbp rbx r8))
(convention wide (rax rcx rdx rsi rdi r8 r9 r10 r11 rbx) (rdx) (rbp r13))
(convention slow [keeps_roots] () () (rax rdx rcx rbx rsi rdi rbp r8 r9 r10 r11 r12 r13 r14))
(data @format [constant] "%lx\\n\\00")
(function @make (%n:i64) (managed)
  (let %o (apply (managed) @allocate 2 4)
    (store managed %o %o) (store managed (offset %o 8) %o)
    (store i64 (offset %o (add 16 (mul 8 (and %n 3)))) %n) %o))
"""
CONVENTIONS = ["bare", "popping", "c", "wide", "tail"]

# The same code in C, and as trees.
Code = tuple[str, str]


def link(owner: str, index: str) -> Code:
    return f"{owner}->links[{index} & 1]", f"(offset %{owner} (mul 8 (and %{index} 1)))"


def number(owner: str, index: str) -> Code:
    return f"{owner}->numbers[{index} & 3]", f"(offset %{owner} (add 16 (mul 8 (and %{index} 3))))"


class Function:
    """A function on objects, pointers into them and numbers, which calls only earlier ones."""

    def __init__(self, chance: random.Random, index: int, raises: bool) -> None:
        self.chance, self.index, self.raises, self.labels = chance, index, raises, 0

    def pick(self, prefix: str, count: int) -> str:
        return f"{prefix}{self.chance.randrange(count)}"

    def call(self, how: str = "") -> Code:
        callee = self.pick("f", self.index)
        operands = [self.pick("n", NUMBERS), *(self.pick("o", OBJECTS) for _ in range(OBJECTS - 1))]
        return f"{callee}({', '.join(operands)})", f"(call {how} @{callee} %{' %'.join(operands)})"

    def simple(self, depth: int) -> Code:
        a, b, c = (self.pick("o", OBJECTS) for _ in range(3))
        m, n = self.pick("n", NUMBERS), self.pick("n", NUMBERS)
        p, q, field, cell = self.pick("p", 3), self.pick("p", 3), link(a, m), number(a, m)
        slow = "(apply [convention=slow] () @poll_keeping_registers)"
        choices = [
            (f"{a} = make({m} + 1);", f"(set %{a} (call @make (add %{m} 1)))"),
            (f"{b} = {field[0]};", f"(set %{b} (load managed {field[1]}))"),
            (f"{field[0]} = {b};", f"(store managed {field[1]} %{b})"),
            (f"{a} = {m} & 2 ? {b} : {c};", f"(set %{a} (select (ne (and %{m} 2) 0) %{b} %{c}))"),
            (f"{p} = &{cell[0]};", f"(set %{p} {cell[1]})"),
            (
                f"{p} = {n} & 4 ? &{cell[0]} : {q};",
                f"(set %{p} (if (ne (and %{n} 4) 0) {cell[1]} %{q}))",
            ),
            (f"*{p} += {m} * 3;", f"(store i64 %{p} (add (load i64 %{p}) (mul %{m} 3)))"),
            (
                f"{m} = {n} * 31 + *{p} + ({a} == {b});",
                f"(set %{m} (add (add (mul %{n} 31) (load i64 %{p})) (zext i64 (eq %{a} %{b}))))",
            ),
            (f"{n} ^= {cell[0]} >> 1;", f"(set %{n} (xor %{n} (ushr (load i64 {cell[1]}) 1)))"),
            (
                f"pinned += {m}; if (pinned & 3) poll_heap(); {n} += pinned;",
                (
                    f"(seq (set_register r15 (add (register r15) %{m}))"
                    f" (if (unlikely (ne (and (register r15) 3) 0)) {slow})"
                    f" (set %{n} (add %{n} (register r15))))"
                ),
            ),
            ("poll_heap();", slow),
            ("poll_heap();", "(apply () @poll_heap)"),
        ]
        if self.index > 0 and depth > 0:
            call = self.call()
            choices.append((f"{a} = {call[0]};", f"(set %{a} {call[1]})"))
        if self.raises and self.chance.random() < 0.5:
            raising = f"(if (eq (and %{m} 7) 3) (raise %{a}))"
            choices.append((f"if (({m} & 7) == 3) RAISE({a});", raising))
        return self.chance.choice(choices)

    def statement(self, depth: int) -> Code:
        kind = self.chance.randrange(16) if depth > 0 else 16
        if kind >= 4:
            return self.simple(depth)
        self.labels += 1
        label, m, a = f"^l{self.labels}", self.pick("n", NUMBERS), self.pick("o", OBJECTS)
        first, second = self.block(depth - 1, 4), self.block(depth - 1, 2)
        if kind == 0:
            return (
                f"for (word i = {m} & 3; i; i--) {first[0]}",
                (
                    f"(var %i (and %{m} 3) (catch (loop (if (eq %i 0) (exit {label})) {first[1]}"
                    f" (set %i (sub %i 1))) (handler {label} () (values))))"
                ),
            )
        if kind == 1 or not self.raises:
            return (
                f"if ({m} & 1) {first[0]} else {second[0]}",
                f"(if (ne (and %{m} 1) 0) {first[1]} {second[1]})",
            )
        handler = f"(handler [exception] {label} (%e:managed) (set %{a} %e) {second[1]})"
        return f"TRY({first[0]}, {a}, {second[0]})", f"(try {first[1]} {handler})"

    def block(self, depth: int, length: int) -> Code:
        c, trees = zip(*(self.statement(depth) for _ in range(length)), strict=True)
        return "{\n" + "\n".join(c) + "\n}", "(seq\n" + "\n".join(trees) + ")"

    def text(self, convention: str) -> Code:
        objects, numbers = [f"o{i}" for i in range(1, OBJECTS)], range(1, NUMBERS)
        body, last = self.block(2, 14), self.pick("o", OBJECTS)
        is_tail = self.index > 0 and self.chance.random() < 0.5
        result = self.call("[tail]") if is_tail else (last, f"%{last}")
        c = (
            f"object f{self.index}(word n0, object {', object '.join(objects)}) {{\n"
            "object o0 = make(n0); inner p0 = o0->numbers, p1 = o1->numbers, p2 = p1 + 2;\n"
            + "".join(f"word n{i} = n0 * {2 * i + 1};" for i in numbers)
            + f"{body[0]}\n*p0 += *p1 + *p2;"
            + "".join(f"*p1 += n{i};" for i in numbers)
            + f"return {result[0]}; }}\n"
        )
        tree = (
            f"(function @f{self.index} [convention={convention}]"
            f" (%n0:i64 %{':managed %'.join(objects)}:managed) (managed)\n"
            "(var %o0 (call @make %n0)\n"
            "(var (%p0 %p1 %p2) (values (offset %o0 16) (offset %o1 16) (offset %o1 32))\n"
            f"(var ({' '.join(f'%n{i}' for i in numbers)})"
            f" (values {' '.join(f'(mul %n0 {2 * i + 1})' for i in numbers)})\n{body[1]}\n"
            "(store i64 %p0 (add (load i64 %p0) (add (load i64 %p1) (load i64 %p2))))"
            + "".join(f"(store i64 %p1 (add (load i64 %p1) %n{i}))" for i in numbers)
            + f"{result[1]}))))\n"
        )
        return c, tree


def program(seed: int, raises: bool) -> Code:
    chance = random.Random(seed)
    convention = CONVENTIONS[seed % len(CONVENTIONS)]
    functions = [Function(chance, index, raises).text(convention) for index in range(FUNCTIONS)]
    c = PRELUDE + "".join(function[0] for function in functions)
    tree = TREE_PRELUDE + "".join(function[1] for function in functions)
    c += "int main(void) { object a = make(1), b = make(2); word sum = 0;"
    tree += "(function @main [export] () (i32) (let %saved (register r15) (set_register r15 0)"
    tree += "(var (%a %b %sum) (values (call @make 1) (call @make 2) 0)"
    for turn in range(3 * FUNCTIONS):
        callee = f"f{turn % FUNCTIONS}"
        call = f"a = {callee}(sum + {turn}, {', '.join(['a', 'b', 'a->links[0]', 'b'] * 2)});"
        c += f"TRY({{ {call} }}, b, {{}})" if raises else call
        tree += f"(try (set %a (call @{callee} (add %sum {turn})"
        tree += " %a %b (load managed %a) %b" * 2
        tree += f")) (handler [exception] ^h{turn} (%e:managed) (set %b %e)))"
        for at in range(4):
            c += f"sum = sum * 7 + a->numbers[{at}] + b->numbers[{at}];"
            a, b = (f"(load i64 (offset %{owner} {16 + 8 * at}))" for owner in "ab")
            tree += f"(set %sum (add (mul %sum 7) (add {a} {b})))"
        c += 'printf("%lx\\n", sum);\n'
        tree += "(apply [variadic=1 never_collects] (i32) @printf @format %sum)\n"
    return c + "}\n", tree + ") (set_register r15 %saved) 0))\n"


def run(folder: Path, command: str) -> str:
    words = shlex.split(command)
    done = subprocess.run(
        words, cwd=folder, capture_output=True, text=True, timeout=120, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"`{command}` failed with {done.returncode}\n{done.stderr}")
    return done.stdout


def compare(folder: Path, sedge: str, source: str, collector: str) -> None:
    """Checks `source`, in each mode, against program.c on a heap in which nothing moves."""
    run(folder, "cc -w -DMANAGED= program.c still.o -o still")
    expected = run(folder, "./still")
    for mode in MODES:
        run(folder, f"{sedge} {mode} -relocation-model=pic -filetype=obj {source} -o program.o")
        run(folder, f"cc program.o {collector} -o moving")
        if run(folder, "./moving") != expected:
            raise RuntimeError(f"{source} prints something else with `{mode}`")


def check_statepoints(folder: Path, sedge: str, seed: int) -> None:
    (folder / "program.c").write_text(program(seed, raises=False)[0])
    flags = "-O1 -fPIE -fno-strict-aliasing -Xclang -disable-llvm-passes"
    plain = run(folder, f"clang-22 {flags} -S -emit-llvm program.c -o -")
    plain = re.sub(r'(target datalayout = ".*)"', r'\1-ni:1"', plain)
    plain = re.sub(r"(?m)^(define .*) \{$", r'\1 gc "statepoint-example" {', plain)
    (folder / "plain.ll").write_text(plain + 'module asm ".globl __LLVM_StackMaps"\n')
    pipeline = PIPELINES[seed % len(PIPELINES)]
    run(folder, f"opt-22 -passes={pipeline},rewrite-statepoints-for-gc plain.ll -o program.bc")
    compare(folder, sedge, "program.bc", "stack-map.o")
    listing = run(folder, "llvm-readobj-22 --stackmap program.o")
    counts = [int(count) for count in re.findall(r"callsite record count: (\d+)", listing)]
    if not counts or sum(counts) != listing.count("Record ID: 2882400000"):
        raise RuntimeError("llvm-readobj-22 finds other records than the functions count")


def check_trees(folder: Path, sedge: str, seed: int) -> None:
    c, tree = program(seed, raises=True)
    (folder / "program.c").write_text(c)
    (folder / "program.tree").write_text(tree)
    compare(folder, sedge, "program.tree", "safepoints.o")


def main() -> None:
    checks = {"statepoints": check_statepoints, "trees": check_trees}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sedge", help="the command, with any flags")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    parser.add_argument("--keep", type=Path, help="work in this folder, and leave it")
    options = parser.parse_args()
    command, *flags = shlex.split(options.sedge)
    sedge = shlex.join([str(Path(command).resolve()) if "/" in command else command, *flags])
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "still.c").write_text(STILL_HEAP)
        headers = shlex.join(str(RUNTIME / name) for name in ["stack-map.h", "safepoints.h"])
        run(folder, f"cc -O2 -c still.c -x c {headers}")
        for seed in range(options.first, options.first + options.seeds):
            for name in options.only:
                try:
                    checks[name](folder, sedge, seed)
                except RuntimeError as error:
                    sys.exit(f"{name}, seed {seed}: {error}")
    count = options.seeds * len(options.only)
    print(f"{count} programs keep their results in {len(MODES)} modes")


if __name__ == "__main__":
    main()
