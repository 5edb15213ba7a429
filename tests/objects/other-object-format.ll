; ERROR: unsupported: the target `x86_64-pc-windows-msvc`

target triple = "x86_64-pc-windows-msvc"
