#!/usr/bin/env bash
# Checks that gdb shows the names and source lines of code that `sedge run` has put in memory.
set -euo pipefail
sedge=${1:?usage: tools/debugger.sh SEDGE}
program=$(mktemp)
trap 'rm "$program"' EXIT
cat >"$program" <<'END'
sedge tree 1
(function @inner (%x:i64) (i64) (at "source" 7 1 (add_trap %x %x)))
(function @main [export] () (i32)
  (at "source" 12 1 (trunc i32 (add 1 (call @inner 0x7fffffffffffffff)))))
END
frames=$(gdb -nx -batch -iex 'set debuginfod enabled off' -ex run -ex 'backtrace 2' --args "$sedge" run "$program" 2>&1)
if [[ $frames != *'#0 '*'inner (x='*') at source:7'*'#1 '*'main () at source:12'* ]]; then
    echo "$frames"
    exit 1
fi
echo "gdb shows the frames of code in memory"
