(* The game of life on a set of cells, and the algebra of sets. *)

module Cells = Set.Make (struct
  type t = int * int
  let compare ((a, b) : t) ((c, d) : t) = if a <> c then compare a c else compare b d
end)

let neighbours (x, y) =
  [ (x - 1, y - 1); (x, y - 1); (x + 1, y - 1); (x - 1, y); (x + 1, y); (x - 1, y + 1); (x, y + 1); (x + 1, y + 1) ]

let step alive =
  let near = Cells.fold (fun cell all -> Cells.union all (Cells.of_list (neighbours cell))) alive Cells.empty in
  let count cell = List.length (List.filter (fun other -> Cells.mem other alive) (neighbours cell)) in
  let born = Cells.filter (fun cell -> count cell = 3) (Cells.diff near alive) in
  Cells.union born (Cells.filter (fun cell -> count cell lor 1 = 3) (Cells.inter near alive))

let () =
  let alive = ref (Cells.of_list [ (1, 0); (2, 0); (0, 1); (1, 1); (1, 2) ]) in
  for _ = 1 to Work.scaled 650 do alive := step !alive done;
  Work.report "cells" (Cells.cardinal !alive);
  Work.report "sets" (Cells.fold (fun (x, y) hash -> Work.mix hash ((x * 1000) + y)) !alive 0)
