(* Expressions compiled to closures, partial application, objects, and many arguments. *)

type term = Constant of int | Input of int | Add of term * term | Scale of int * term | Choose of term * term * term

let rec term depth =
  match if depth = 0 then Work.random 2 else 2 + Work.random 3 with
  | 0 -> Constant (Work.random 100)
  | 1 -> Input (Work.random 3)
  | 2 -> Add (term (depth - 1), term (depth - 1))
  | 3 -> Scale (Work.random 9, term (depth - 1))
  | _ -> Choose (term (depth - 1), term (depth - 1), term (depth - 1))

let rec compile = function
  | Constant n -> fun _ k -> k n
  | Input i -> fun inputs k -> k inputs.(i)
  | Add (a, b) -> let a = compile a and b = compile b in fun inputs k -> a inputs (fun x -> b inputs (fun y -> k (x + y)))
  | Scale (n, a) -> let a = compile a in fun inputs k -> a inputs (fun x -> k (n * x land 0xffff))
  | Choose (c, a, b) ->
      let c = compile c and a = compile a and b = compile b in
      fun inputs k -> c inputs (fun x -> if x land 64 = 0 then a inputs k else b inputs k)

let[@inline never] many a b c d e f g h i j k l = List.fold_left Work.mix (a + b + c + d + e + f + g + h + i) (j @ k @ l)

let counter step = object
  val mutable total = 0
  method add n = total <- Work.mix total (n * step)
  method total = total
end

let () =
  let sum = counter 3 in
  for round = 1 to Work.scaled 500 do
    let run = compile (term 8) and partial = many round 2 3 4 5 in
    let rec even n = if n = 0 then round else odd (n - 1) and odd n = if n = 0 then -round else even (n - 1) in
    for n = 1 to 300 do
      run [| n; round; n * round |] sum#add;
      sum#add (partial n 7 8 9 [ n ] [ round; n ] [ (Sys.opaque_identity odd) (n land 7) ])
    done
  done;
  Work.report "closures" sum#total
