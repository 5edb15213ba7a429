(* Exceptions from compiled code, from the precompiled library, from C and from the collector. *)

exception Conflict of int
exception Found of int list

let rec place size row queens =
  if row = size then raise (Found queens);
  for column = 0 to size - 1 do
    try
      List.iteri (fun i other -> if other = column || abs (other - column) = i + 1 then raise (Conflict i)) queens;
      place size (row + 1) (column :: queens)
    with Conflict _ -> ()
  done

let rec nest depth kept =
  if depth = 0 then raise (Conflict (Work.random 20))
  else
    let own = (depth, kept) in
    try 1 + nest (depth - 1) (depth :: kept) with Conflict n when n = depth -> fst own + List.length (snd own)

let failures n =
  let attempt f = match f () with
    | result -> result
    | exception Invalid_argument _ -> 1
    | exception Division_by_zero -> 2
    | exception Failure message -> String.length message
    | exception (Not_found | Stack.Empty) -> 3
  in
  attempt (fun () -> [| 5; 6; 7 |].(n land 7))
  + attempt (fun () -> 1000 / (n land 3))
  + attempt (fun () -> int_of_string (if n land 15 = 0 then "x" else "12"))
  + attempt (fun () -> String.index "abc" (Char.chr (97 + (n land 3))))
  + attempt (fun () -> Stack.pop (Stack.create ()))

(* A finaliser's exception arrives at some allocation. *)
let interrupted () =
  let kept = List.init 10 (fun n -> ref n) and cell = ref [] in
  try
    Gc.finalise (fun _ -> raise Exit) (Sys.opaque_identity (ref kept));
    while true do cell := List.init 1000 Fun.id :: (match !cell with [ last ] -> [ last ] | _ -> []); ignore (Gc.major_slice 0) done;
    0
  with Exit -> List.fold_left (fun sum n -> sum + !n) 0 kept

let () =
  let hash = ref (interrupted ()) in
  for round = 1 to Work.scaled 450 do
    (try place (8 + (round land 3)) 0 [] with Found queens -> hash := List.fold_left Work.mix !hash queens);
    for n = 1 to 1000 do
      hash := Work.mix !hash (failures n + try nest 16 [] with Conflict n -> n)
    done
  done;
  Work.report "exceptions" !hash
