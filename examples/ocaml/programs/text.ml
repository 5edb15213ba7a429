(* Writing nested data into buffers, and reading it back byte by byte. *)

type value = Number of int | Word of string | Group of value list

let rec make depth =
  match Work.random (if depth = 0 then 2 else 4) with
  | 0 -> Number (Work.random 100_000)
  | 1 -> Word (String.sub "thequickbrownfoxjumps" (Work.random 10) (1 + Work.random 10))
  | _ -> Group (List.init (Work.random 7) (fun _ -> make (depth - 1)))

let rec digits out n =
  if n >= 10 then digits out (n / 10);
  Buffer.add_char out (Char.unsafe_chr (48 + (n mod 10)))

let rec write out = function
  | Number n -> digits out n; Buffer.add_char out ' '
  | Word word -> Buffer.add_string out word; Buffer.add_char out ' '
  | Group items -> Buffer.add_char out '('; List.iter (write out) items; Buffer.add_char out ')'

let read text =
  let at = ref 0 and word = Buffer.create 1 in
  let rec number n = match text.[!at] with ' ' -> n | c -> incr at; number ((10 * n) + Char.code c - 48) in
  let rec items () = if text.[!at] = ')' then [] else let first = value () in first :: items ()
  and value () =
    let result =
      match text.[!at] with
      | '(' -> incr at; Group (items ())
      | '0' .. '9' -> Number (number 0)
      | _ ->
          Buffer.clear word;
          while text.[!at] <> ' ' do Buffer.add_char word text.[!at]; incr at done;
          Word (Buffer.contents word)
    in
    incr at;
    result
  in
  value ()

let () =
  let hash = ref 0 and binary = Buffer.create 1 in
  for round = 1 to Work.scaled 900 do
    let out = Buffer.create 1 in
    write out (Group (List.init 40 (fun _ -> make 6)));
    write out (read (Buffer.contents out));
    String.iter (fun c -> hash := Work.mix !hash (Char.code c)) (Buffer.contents out);
    Buffer.add_int16_be binary round;
    Buffer.add_int32_be binary (Int32.of_int (- !hash));
    Buffer.add_int64_be binary (Int64.mul (Int64.of_int !hash) 0x1234_5678_9abc_def1L);
    Buffer.add_utf_8_uchar binary (Uchar.of_int (round * 13))
  done;
  Work.report "text" !hash;
  print_endline (Digest.to_hex (Digest.string (Buffer.contents binary)))
