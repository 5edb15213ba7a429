(* Floats in records, in arrays, in registers and in boxes. *)

type body = { mutable x : float; mutable y : float; mutable vx : float; mutable vy : float; mass : float }

let fraction () = float_of_int (Work.random 1000) /. 1000.

let advance bodies =
  for i = 0 to Array.length bodies - 1 do
    let a = bodies.(i) in
    for j = i + 1 to Array.length bodies - 1 do
      let b = bodies.(j) in
      let dx = a.x -. b.x and dy = a.y -. b.y in
      let square = (dx *. dx) +. (dy *. dy) +. 0.01 in
      let pull = 0.001 /. (square *. sqrt square) in
      a.vx <- a.vx -. (dx *. b.mass *. pull);
      a.vy <- a.vy -. (dy *. b.mass *. pull);
      b.vx <- b.vx +. (dx *. a.mass *. pull);
      b.vy <- b.vy +. (dy *. a.mass *. pull)
    done;
    a.x <- a.x +. (0.001 *. a.vx);
    a.y <- a.y +. (0.001 *. a.vy)
  done

let multiply a b =
  let cell row j =
    let sum = ref 0. in
    for k = 0 to Array.length row - 1 do sum := !sum +. (row.(k) *. b.(k).(j)) done;
    !sum
  in
  Array.map (fun row -> Array.init (Array.length row) (cell row)) a

let integral f = List.fold_left (fun sum x -> sum +. (f x /. 500.)) 0. (List.init 500 (fun i -> float_of_int i /. 500.))

let () =
  let body _ = { x = fraction (); y = fraction (); vx = 0.; vy = 0.; mass = fraction () } in
  let bodies = Array.init 24 body and total = ref 0. in
  for round = 1 to Work.scaled 1500 do
    for _ = 1 to 40 do advance bodies done;
    let matrix = Array.init 30 (fun _ -> Array.init 30 (fun _ -> fraction ())) in
    let scale = float_of_int round in
    total := !total +. (multiply matrix matrix).(7).(11) +. integral (fun x -> abs_float (sin (x *. scale)))
  done;
  Printf.printf "%h %h %d\n" bodies.(0).x !total (int_of_float (-. !total));
  List.iter (fun (x : float) -> Printf.printf "%b %b %b\n" (x < 1.) (not (x >= 1.)) (x <> x)) [ nan; -0.; infinity ]
