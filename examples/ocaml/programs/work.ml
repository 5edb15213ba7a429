(* What the programs share: how much to do, and numbers that look random. *)

let scaled count = max 1 (count * int_of_string Sys.argv.(1) / 100)
let seed = ref 42

let random bound =
  seed := ((!seed * 1103515245) + 12345) land 0x3fff_ffff_ffff;
  (!seed lsr 14) mod bound

let mix hash n = ((hash * 31) + n) land 0xfff_ffff
let report name number = Printf.printf "%s %d\n" name number
