(* Shortest paths, with persistent maps for the graph, the distances and the queue. *)

module Ints = Map.Make (struct type t = int let compare (a : int) b = compare a b end)

let size = 1000

let graph () =
  let edges _ = List.init 5 (fun _ -> (Work.random size, 1 + Work.random 100)) in
  List.fold_left (fun graph node -> Ints.add node (edges node) graph) Ints.empty (List.init size Fun.id)

let rec search graph distances queue =
  match Ints.min_binding_opt queue with
  | None -> distances
  | Some (key, node) when Ints.mem node distances -> search graph distances (Ints.remove key queue)
  | Some (key, node) ->
      let distance = key / size in
      let enqueue queue (next, length) = Ints.add (((distance + length) * size) + next) next queue in
      let queue = List.fold_left enqueue (Ints.remove key queue) (Ints.find node graph) in
      search graph (Ints.add node distance distances) queue

let () =
  let total = ref Ints.empty in
  for _ = 1 to Work.scaled 130 do
    let distances = search (graph ()) Ints.empty (Ints.singleton 0 0) in
    total := Ints.union (fun _ a b -> Some (a + b)) !total (Ints.filter (fun _ d -> d > 20) distances)
  done;
  Work.report "maps" (Ints.fold (fun node sum hash -> Work.mix hash (node + sum)) !total 0)
