(* Collections, which find each frame's roots by its return address. *)
let rec build n = if n = 0 then (Gc.compact (); []) else string_of_int n :: build (n - 1)

let () =
  let total = List.fold_left (fun sum text -> sum + String.length text) 0 (build 5000) in
  try Printf.printf "%d\n" (int_of_string "x") with Failure text -> Printf.printf "%s %d\n" text total
