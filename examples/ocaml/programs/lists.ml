(* Sorting, splitting and searching lists. *)

let round hash =
  let numbers = List.init 1000 (fun _ -> Work.random 5000) in
  let sorted = List.sort (fun (a : int) b -> compare a b) numbers in
  let even, odd = List.partition (fun n -> n land 1 = 0) sorted in
  let pairs = List.combine numbers (List.rev sorted) in
  let sums = List.filter_map (fun (a, b) -> if a > b then Some (a + b) else None) pairs in
  let spread = List.concat_map (fun n -> [ n; n / 2; n mod 7 ]) even in
  let merged = List.merge (fun (a : int) b -> compare a b) odd (List.map succ even) in
  let found = Option.value (List.assq_opt (Work.random 5000) pairs) ~default:0 in
  List.fold_left (List.fold_left Work.mix) (hash + found) [ sums; spread; merged ]

let () =
  let hash = ref 0 in
  for _ = 1 to Work.scaled 2000 do hash := round !hash done;
  Work.report "lists" !hash
