(* Allocation and matching: derivatives of formulas, and trees that live briefly or long. *)

type formula = Number of int | X | Sum of formula * formula | Product of formula * formula | Power of formula * int | Negated of formula

let sum = function Number a, Number b -> Number (a + b) | Number 0, f | f, Number 0 -> f | a, b -> Sum (a, b)

let product = function
  | Number a, Number b -> Number (a * b land 0xffff)
  | Number 0, _ | _, Number 0 -> Number 0
  | Number 1, f | f, Number 1 -> f
  | a, b -> Product (a, b)

let rec derive = function
  | Number _ -> Number 0
  | X -> Number 1
  | Sum (a, b) -> sum (derive a, derive b)
  | Product (a, b) -> sum (product (derive a, b), product (a, derive b))
  | Power (f, 1) -> derive f
  | Power (f, n) -> product (product (Number n, Power (f, n - 1)), derive f)
  | Negated f -> Negated (derive f)

let rec evaluate x = function
  | Number n -> n
  | X -> x
  | Sum (a, b) -> evaluate x a + evaluate x b
  | Product (a, b) -> evaluate x a * evaluate x b land 0xfffff
  | Power (f, n) -> if n = 0 then 1 else evaluate x f * n
  | Negated f -> -evaluate x f

type tree = Leaf | Node of tree * int * tree

let rec grow depth n = if depth = 0 then Leaf else Node (grow (depth - 1) (2 * n), n, grow (depth - 1) ((2 * n) + 1))
let rec mirror = function Leaf -> Leaf | Node (left, n, right) -> Node (mirror right, n + 1, mirror left)
let rec total = function Leaf -> 0 | Node (left, n, right) -> total left + n - (total right / 2)

let () =
  let old = grow 15 1 and hash = ref 0 in
  for round = 1 to Work.scaled 700 do
    let start = Product (Power (Sum (Product (X, X), Number round), 5), Negated (Power (Sum (X, Number 3), 4))) in
    let sixth = List.fold_left (fun f _ -> derive f) start [ 1; 2; 3; 4; 5; 6 ] in
    hash := Work.mix !hash (evaluate round sixth);
    for n = 1 to 20 do hash := Work.mix !hash (total (mirror (grow 10 n))) done
  done;
  Work.report "rewriting" (Work.mix !hash (total old))
