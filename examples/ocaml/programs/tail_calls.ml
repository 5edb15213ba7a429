(* Tail calls far deeper than any stack: direct, mutual, through closures and with many arguments. *)

let rec even n count = if n = 0 then count else odd (n - 1) (count + (n land 3))
and odd n count = if n = 0 then -count else even (n - 1) (count lxor n)

type state = { next : state array -> int -> int -> int }

let machine =
  [| { next = (fun all n sum -> if n = 0 then sum else all.(n land 1 + 1).next all (n - 1) (sum + 1)) };
     { next = (fun all n sum -> if n = 0 then sum else all.(2).next all (n - 1) (Work.mix sum n)) };
     { next = (fun all n sum -> if n = 0 then sum else all.(0).next all (n - 1) (sum lxor 5)) } |]

let rec rotate n a b c d e f g h i = if n = 0 then a + (2 * c) + (3 * i) else back (n - 1) b c d e f g h i (a + n)
and back n a b c d e f g h i = if n = 0 then b + h else rotate (n - 1) b a d c f e h g (i land 0xffff)

let rec gcd a b = if b = 0 then a else gcd b (a mod b)
let rec sum n k = if n = 0 then k 0 else sum (n - 1) (fun total -> k (total + n))

let () =
  Work.report "mutual" (even (Work.scaled 60_000_000) 0);
  Work.report "machine" (machine.(0).next machine (Work.scaled 30_000_000) 0);
  Work.report "rotate" (rotate (Work.scaled 30_000_000) 1 2 3 4 5 6 7 8 9);
  let hash = ref 0 in
  for n = 1 to Work.scaled 2000 do hash := Work.mix !hash (sum 3000 (gcd (n * 7919))) done;
  Work.report "continuations" !hash
