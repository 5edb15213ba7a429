#!/usr/bin/env bash
# Checks that Sedge fits where people put it: as clang under make, ccache and distcc, and as llc
# behind Zig and llvmlite. It also opens a page of `sedge explain` in Chromium, and clicks in it.
set -euo pipefail
commands=$(realpath "${1:?usage: tools/drivers.sh FOLDER-OF-THE-COMMANDS}")
scratch=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill $server; rm -r "$scratch"' EXIT
trap 'echo "tools/drivers.sh: line $LINENO fails: $BASH_COMMAND" >&2' ERR
cd "$scratch"
ln -s "$commands/sedge" sedge-c++
PATH=$commands:$scratch:$PATH
prints() { [[ $("${@:2}") == "$1" ]]; }
refuses() { ! "${@:2}" 2>complaint && grep -qF -- "$1" complaint; }

echo '#define BASE 40' >base.h
printf '#include "base.h"\nint answer(int n) { return BASE + n; }\n' >'an answer.c'
printf '#include <stdio.h>\nint answer(int);\nint main(void) { printf("%%d%%s", answer(2), TAIL); }\n' >main.c
tail='-DTAIL="$\\"'
# Only Sedge's assembly has such labels.
sedge-cc -O2 -S 'an answer.c' -o - | grep -F '.L$end' >/dev/null
for level in -O0 '-O2 -g' '-O2 --sedge-opt' '-O1 -fno-integrated-as' '-O1 -save-temps' '-O1 -fsanitize=undefined'; do
    # shellcheck disable=SC2086
    sedge cc $level "$tail" main.c 'an answer.c'
    prints "42\$\\" ./a.out
done
sedge-cc -O2 -flto "$tail" main.c 'an answer.c' 2>&1 | grep -F -- '-flto is ignored' >/dev/null
prints "42\$\\" ./a.out
sedge-cc -E -P 'an answer.c' | grep -F 'return 40 + n' >/dev/null
echo '-O2 -fPIC -shared "an answer.c" -o libanswer.so' >arguments
sedge-cc @arguments
sedge-cc "$tail" -x c - -L. -lanswer "-Wl,-rpath,$scratch" <main.c
prints "42\$\\" ./a.out
echo 'int broken(void) { return }' >broken.c
refuses 'expected expression' sedge-cc -c broken.c
refuses 'unknown argument' sedge-cc -c --no-such-flag main.c
[[ ! -e broken.o && ! -e main.d ]]
printf '#include <iostream>\nint main() { try { throw 7; } catch (int n) { std::cout << n; } }\n' >throws.cpp
sedge-c++ -O2 throws.cpp
prints 7 ./a.out
echo "sedge cc compiles, preprocesses and links"

cp 'an answer.c' answer.c
printf 'CFLAGS = -O2 -MMD -DTAIL=\\"\\"\nmain: main.o answer.o\n-include *.d\n' >Makefile
rm -f ./*.o
make -s -j2 CC=sedge-cc
sleep 1 && echo '#define BASE 50' >base.h
make -s CC=sedge-cc
prints 52 ./main
export CCACHE_DIR=$scratch/kept
for _ in 1 2; do make -s -B CC='ccache sedge-cc'; done
prints 52 ./main
ccache --print-stats | awk '/_cache_hit/ { hits += $2 } END { exit hits != 2 }'
echo "make follows its dependency files, and ccache keeps its objects"

port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
# The server gives up root, so it needs commands that anyone can reach.
mkdir -m 777 served && chmod 755 . && cp "$commands"/sedge{,-cc} served
echo "$scratch/served/sedge-cc" >served/allowed
DISTCC_CMDLIST=$scratch/served/allowed TMPDIR=$scratch/served distccd --daemon --no-detach \
    --listen 127.0.0.1 --port "$port" --allow 127.0.0.1 --log-stderr 2>server.log &
server=$!
sleep 1
DISTCC_DIR=$scratch DISTCC_HOSTS=127.0.0.1:$port DISTCC_FALLBACK=0 make -s -B CC='distcc sedge-cc'
prints 52 ./main
prints 2 grep -c COMPILE_OK server.log
echo "distcc compiles with it on loopback"

cat >squares.zig <<'END'
const std = @import("std");
extern "c" fn puts([*:0]const u8) c_int;
export fn main() c_int {
    var squares: [4]u32 = .{ 16, 1, 9, 4 };
    std.mem.sort(u32, &squares, {}, std.sort.asc(u32));
    var buffer: [64]u8 = @splat(0);
    _ = std.fmt.bufPrint(&buffer, "{any} {d:.1}", .{ squares, @sqrt(2.25) }) catch return 1;
    return @intFromBool(puts(@ptrCast(&buffer)) < 0);
}
END
ZIG_GLOBAL_CACHE_DIR=$scratch/zig python3 -m ziglang build-obj squares.zig -lc -fPIC -fllvm -OReleaseSafe \
    -target x86_64-linux-gnu -fno-emit-bin --verbose-llvm-bc=squares.bc
for flag in -O2 --opt; do
    sedge --verify $flag -relocation-model=pic -filetype=obj squares.bc && cc squares.o
    prints '{ 1, 4, 9, 16 } 1.5' ./a.out
done
python3 - >lite.ll <<'END'
from llvmlite import ir
module, int32 = ir.Module(), ir.IntType(32)
text = ir.Constant(ir.ArrayType(ir.IntType(8), 5), bytearray(b"%.1f\0"))
form = ir.GlobalVariable(module, text.type, "form")
form.initializer = text
printf = ir.Function(module, ir.FunctionType(int32, [ir.IntType(8).as_pointer()], True), "printf")
builder = ir.IRBuilder(ir.Function(module, ir.FunctionType(int32, []), "main").append_basic_block())
root = builder.call(module.declare_intrinsic("llvm.sqrt", [ir.DoubleType()]), [ir.DoubleType()(6.25)])
builder.call(printf, [form.gep([int32(0), int32(0)]), root])
builder.ret(int32(0))
print(module)
END
prints 2.5 sedge run lite.ll
echo "programs run from Zig's own bitcode and from llvmlite's text"

printf 'define i32 @f(i32 %%x) {\n %%y = mul i32 %%x, %%x\n ret i32 %%y\n}\n' >page.ll
sedge explain page.ll --function f
echo '<script>document.querySelector("#input [data-origin=\"1\"]").click()</script>' >>page.html
chromium --headless --no-sandbox --disable-background-networking --user-data-dir="$scratch/browser" \
    --dump-dom "file://$scratch/page.html" 2>/dev/null >clicked.html
grep -P 'class="followed">\timull' clicked.html >/dev/null
grep -P 'data-origin="2">\tretq' clicked.html >/dev/null
echo "a click in the page of sedge explain follows a value into the assembly"
