(* Hash tables: counting words, and remembering the lengths of Collatz sequences. *)

module Ints = Hashtbl.Make (struct
  type t = int
  let equal (a : int) b = a = b
  let hash n = (n * 0x9e3779b1) lsr 12 land max_int
end)

let words () =
  let counts = Hashtbl.create 16 in
  for _ = 1 to 20_000 do
    let word = String.init (1 + Work.random 4) (fun _ -> Char.chr (97 + Work.random 8)) in
    Hashtbl.replace counts word (1 + Option.value (Hashtbl.find_opt counts word) ~default:0)
  done;
  Hashtbl.filter_map_inplace (fun _ count -> if count > 2 then Some (count * count) else None) counts;
  Hashtbl.fold (fun word count hash -> Work.mix hash (String.length word + count)) counts 0

let collatz limit =
  let known = Ints.create 16 in
  let rec length n =
    if n = 1 then 0
    else
      try Ints.find known n
      with Not_found ->
        let result = 1 + length (if n land 1 = 0 then n / 2 else (3 * n) + 1) in
        Ints.add known n result;
        result
  in
  List.fold_left Work.mix 0 (List.init limit (fun n -> length (n + 1)))

let () =
  let hash = ref 0 in
  for round = 1 to Work.scaled 70 do hash := Work.mix !hash (words () + collatz (5000 + round)) done;
  Work.report "tables" !hash
