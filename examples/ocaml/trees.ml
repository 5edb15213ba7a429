(* Cmm, the last form in which OCaml 4.13 holds a module before choosing instructions, as Sedge's
   tree text.

   Each expression becomes a tree that gives one value; those that Cmm gives none give the unit.
   Cmm's [Val] is [managed] and its [Addr] is [derived], and Sedge works out which is which. *)

open Cmm

type tree = Atom of string | List of tree list

let atom format = Printf.ksprintf (fun text -> Atom text) format
let ( $ ) head operands = List (Atom head :: operands)
let int n = atom "%d" n
let unit = int 1
let float x = atom "0f%016Lx" (Int64.bits_of_float x)
let symbol name = atom "@%s" (X86_proc.string_of_symbol "" name)

let rec print out = function
  | Atom text -> output_string out text
  | List items ->
      output_char out '(';
      List.iteri (fun i item -> if i > 0 then output_char out ' '; print out item) items;
      output_char out ')'

(* The runtime, as its amd64.S has it. r14 holds the address of its state, and r15 that of the
   youngest object. [caml_call_gc] saves registers where the collector finds them, and
   [caml_c_call] takes the C function in rax. *)
let young_limit, young_pointer, exception_pointer =
  let offset field = 8 * Domainstate.idx_of_field field in
  Domainstate.(offset Domain_young_limit, offset Domain_young_ptr, offset Domain_exception_pointer)

let declarations =
  let floats count = String.concat " " (List.init count (Printf.sprintf "xmm%d")) in
  let ints = "rax rbx rdi rsi rdx rcx r8 r9 r12 r13" in
  Printf.sprintf
    "sedge tree 1\n\
     (pinned r14 r15)\n\
     (convention ocaml (%s %s) (rax xmm0) ())\n\
     (convention collector [keeps_roots] () () (%s rbp %s))\n\
     (convention external (rax rdi rsi rdx rcx r8 r9 %s) (rax xmm0) ())\n\
     (trap_stack [size=16 link=0 code=8] (r14 %d) rax)\n"
    ints (floats 10) ints (floats 16) (floats 8) exception_pointer

let state field = "load" $ [Atom "i64"; "add" $ ["register" $ [Atom "r14"]; int field]]
let young = "register" $ [Atom "r15"]
let set_young value = "set_register" $ [Atom "r15"; value]

(* frames.c takes a tag of 1 for a poll, and a larger one for the words being allocated. The
   collector returns with those words allocated. *)
let collect_if test tag =
  let call = "apply" $ [atom "[convention=collector cold tag=%d]" tag; List []; symbol "caml_call_gc"] in
  "if" $ ["unlikely" $ [test $ [young; state young_limit]]; call]

let poll = collect_if "ule" 1

(* What decides whether an operand may be evaluated out of turn. *)
type effect = Pure | Reads | Acts

let rec effect = function
  | Cconst_int _ | Cconst_natint _ | Cconst_float _ | Cconst_symbol _ | Ctuple [] -> Pure
  | Cvar _ -> Pure
  | Cop ((Capply _ | Cextcall _ | Calloc | Cstore _ | Craise _ | Ccheckbound | Copaque), _, _) -> Acts
  | Cop (Cload (_, Asttypes.Mutable), operands, _) -> effect_of Reads operands
  | Cop (_, operands, _) -> effect_of Pure operands
  | Clet (_, value, body) -> effect_of Pure [value; body]
  | Cifthenelse (test, _, yes, _, no, _) -> effect_of Pure [test; yes; no]
  | _ -> Acts

and effect_of least = List.fold_left (fun most e -> if most = Acts then most else max most (effect e)) least

let children e =
  let found = ref [] in
  ignore (map_shallow (fun child -> found := child :: !found; child) e);
  match e with
  | Cifthenelse (test, _, _, _, _, _) | Cswitch (test, _, _, _) when not (List.memq test !found) -> test :: !found
  | _ -> !found

(* Signals are noticed at allocations, so a loop that may go round without one must poll. *)
let rec allocates = function
  | Cop (Calloc, _, _) -> true
  | Cop (_, operands, _) | Cexit (_, operands) -> List.exists allocates operands
  | Clet (_, a, b) | Clet_mut (_, _, a, b) | Csequence (a, b) -> allocates a || allocates b
  | Cassign (_, e) -> allocates e
  | _ -> false

let rec reaches goal e =
  match e with
  | (Clet (_, first, _) | Clet_mut (_, _, first, _) | Csequence (first, _)) when allocates first -> reaches goal first
  | _ -> (goal e && not (allocates e)) || List.exists (reaches goal) (children e)

module Variables = Backend_var.Map

type scope = {
  functions : (string, machtype list) Hashtbl.t;  (* The parameters of the module's own. *)
  self : string;
  mutables : machtype Variables.t;
  handlers : (int * (tree * machtype list)) list;
}

let fresh =
  let count = ref 0 in
  fun sigil name -> incr count; atom "%c%s#%d" sigil name !count

let variable v =
  let plain = function ('a' .. 'z' | 'A' .. 'Z' | '0' .. '9' | '\'') as c -> c | _ -> '_' in
  "%" ^ String.map plain (Backend_var.unique_name v)

let type_name = function
  | [| Val |] -> "managed"
  | [| Addr |] -> "derived"
  | [| Float |] -> "f64"
  | _ -> "i64"

let binder (v, ty) = atom "%s:%s" (variable (Backend_var.With_provenance.var v)) (type_name ty)
let bits = function Atom text as number when text.[0] <> '%' -> number | tree -> "bits" $ [tree]
let as_type ty tree = if type_name ty = "i64" then bits tree else tree

let stored_as = function
  | Byte_unsigned | Byte_signed -> "i8"
  | Sixteen_unsigned | Sixteen_signed -> "i16"
  | Thirtytwo_unsigned | Thirtytwo_signed -> "i32"
  | Word_int -> "i64"
  | Word_val -> "managed"
  | Single -> "f32"
  | Double | Double_u -> "f64"

let load chunk address =
  let value = "load" $ [Atom (stored_as chunk); address] in
  match chunk with
  | Byte_unsigned | Sixteen_unsigned | Thirtytwo_unsigned -> "zext" $ [Atom "i64"; value]
  | Byte_signed | Sixteen_signed | Thirtytwo_signed -> "sext" $ [Atom "i64"; value]
  | Single -> "float" $ [Atom "f64"; value]
  | Word_int | Word_val | Double | Double_u -> value

let store chunk address value =
  let ty = Atom (stored_as chunk) in
  let value =
    match chunk with
    | Word_val | Double | Double_u -> value
    | Word_int -> bits value
    | Single -> "float" $ [ty; value]
    | _ -> "trunc" $ [ty; bits value]
  in
  "store" $ [ty; address; value]

let comparison op operands =
  let order = function Ceq -> "eq" | Cne -> "ne" | Clt -> "lt" | Cgt -> "gt" | Cle -> "le" | Cge -> "ge" in
  match op with
  | Ccmpi test | Ccmpa ((Ceq | Cne) as test) -> order test $ List.map bits operands
  | Ccmpa test -> ("u" ^ order test) $ List.map bits operands
  | Ccmpf test ->
      let name = match test with
        | CFeq -> "eq" | CFneq -> "ne" | CFlt -> "lt" | CFgt -> "gt" | CFle -> "le" | CFge -> "ge"
        | CFnlt -> "not_lt" | CFngt -> "not_gt" | CFnle -> "not_le" | CFnge -> "not_ge" in
      name $ operands
  | _ -> invalid_arg "comparison"

let external_call name result kinds collects operands =
  let is_float i = List.nth_opt kinds i = Some XFloat in
  let operands = List.mapi (fun i operand -> if is_float i then operand else bits operand) operands in
  let results = List (if result = typ_void then [] else [Atom (type_name result)]) in
  let swap ty x = "byte_swap" $ ["trunc" $ [Atom ty; x]] in
  let giving call = if result = typ_void then "seq" $ [call; unit] else call in
  match (name, operands) with
  | "sqrt", _ -> "sqrt" $ operands
  | "caml_bswap16_direct", [x] -> "zext" $ [Atom "i64"; swap "i16" x]
  | "caml_int32_direct_bswap", [x] -> "sext" $ [Atom "i64"; swap "i32" x]
  | ("caml_int64_direct_bswap" | "caml_nativeint_direct_bswap"), _ -> "byte_swap" $ operands
  | _ when collects ->
      let call = "apply" $ Atom "[convention=external]" :: results :: symbol "caml_c_call" :: symbol name :: operands in
      let value = fresh '%' "result" in
      "let" $ [value; giving call; set_young (state young_pointer); value]
  | _ -> giving ("apply" $ Atom "[never_collects never_raises]" :: results :: symbol name :: operands)

let call scope ~tail callee operands =
  let fits = List.length operands <= Proc.max_arguments_for_tailcalls in
  match callee with
  | `Own name ->
      let tail = if tail && (fits || name = scope.self) then [Atom "[tail]"] else [] in
      "call" $ tail @ symbol name :: List.map2 as_type (Hashtbl.find scope.functions name) operands
  | `Other callee ->
      let how = atom "[convention=ocaml%s]" (if tail && fits then " tail" else "") in
      "apply" $ how :: List [Atom "managed"] :: bits callee :: operands

let operation op operands =
  let on_words name = name $ List.map bits operands in
  match (op, operands) with
  | Cextcall (name, result, kinds, collects), _ -> external_call name result kinds collects operands
  | Cload (chunk, _), [address] -> load chunk address
  | Cstore (chunk, _), [address; value] -> "seq" $ [store chunk address value; unit]
  | Caddi, _ -> on_words "add"
  | Csubi, _ -> on_words "sub"
  | Cmuli, _ -> on_words "mul"
  | Cmulhi, _ -> on_words "mul_high"
  | Cdivi, _ -> on_words "div"
  | Cmodi, _ -> on_words "rem"
  | Cand, _ -> on_words "and"
  | Cor, _ -> on_words "or"
  | Cxor, _ -> on_words "xor"
  | Clsl, _ -> on_words "shl"
  | Clsr, _ -> on_words "ushr"
  | Casr, _ -> on_words "shr"
  | Cadda, [base; distance] -> "offset" $ [base; bits distance]
  | Caddv, _ -> "bitcast" $ [Atom "managed"; on_words "add"]
  | (Ccmpi _ | Ccmpa _ | Ccmpf _), _ -> "zext" $ [Atom "i64"; comparison op operands]
  | Cnegf, _ -> "neg" $ operands
  | Cabsf, _ -> "abs" $ operands
  | Caddf, _ -> "add" $ operands
  | Csubf, _ -> "sub" $ operands
  | Cmulf, _ -> "mul" $ operands
  | Cdivf, _ -> "div" $ operands
  | Cfloatofint, [x] -> "float" $ [Atom "f64"; bits x]
  | Cintoffloat, _ -> "int" $ Atom "[overflow=any]" :: Atom "i64" :: operands
  | Craise _, _ -> "raise" $ operands
  | Ccheckbound, [bound; index] ->
      let how = Atom "[convention=ocaml never_returns cold]" in
      let fail = "apply" $ [how; List []; symbol "caml_ml_array_bound_error"] in
      "seq" $ ["if" $ ["unlikely" $ ["uge" $ [bits index; bits bound]]; fail]; unit]
  | Copaque, _ -> "opaque" $ operands
  | _ -> invalid_arg "an operation with the wrong operands"

(* Objects that are fields of one another share one allocation. *)
type field = Value of expression | Object of nativeint * field list

let rec words = function
  | Value _ -> 0
  | Object (_, fields) -> List.fold_left (fun sum field -> sum + 1 + words field) 1 fields

let rec plan ~room = function
  | Cop (Calloc, Cconst_natint (header, _) :: fields, _) when List.length fields < room ->
      let add room e = let field = plan ~room e in (room - words field, field) in
      Object (header, snd (List.fold_left_map add (room - 1 - List.length fields) fields))
  | e -> Value e

let rec leaves = function Value e -> [e] | Object (_, fields) -> List.concat_map leaves fields

let allocate shape values =
  let start, values, next, stores = (fresh '%' "young", ref values, ref 0, ref []) in
  let at word = "add" $ [start; int (8 * word)] in
  let rec fill = function
    | Value _ -> let value = List.hd !values in values := List.tl !values; value
    | Object (header, fields) ->
        let first, tag = (!next, Nativeint.to_int header land 255) in
        let chunk = if tag = Obj.double_tag || tag = Obj.double_array_tag then Double else Word_int in
        next := first + 1 + List.length fields;
        stores := store Word_int (at first) (atom "%nd" header) :: !stores;
        List.iteri (fun i field -> let value = fill field in stores := store chunk (at (first + 1 + i)) value :: !stores) fields;
        at (first + 1)
  in
  let whole = "bitcast" $ [Atom "managed"; fill shape] in
  "seq" $ [ set_young ("sub" $ [young; int (8 * words shape)]);
            collect_if "ult" (words shape);
            "let" $ start :: young :: List.rev (whole :: !stores) ]

let rec tree ?(tail = false) scope e =
  match e with
  | Cconst_int (n, _) -> int n
  | Cconst_natint (n, _) -> atom "%nd" n
  | Cconst_float (x, _) -> float x
  | Cconst_symbol (name, _) -> symbol name
  | Cvar v -> Atom (variable v)
  | Ctuple [] -> unit
  | Ctuple _ -> invalid_arg "a tuple"
  | Cphantom_let (_, _, body) -> tree ~tail scope body
  | Clet (v, value, body) ->
      "let" $ [Atom (variable (Backend_var.With_provenance.var v)); tree scope value; tree ~tail scope body]
  | Clet_mut (v, ty, value, body) ->
      let mutables = Variables.add (Backend_var.With_provenance.var v) ty scope.mutables in
      "var" $ [binder (v, ty); as_type ty (tree scope value); tree ~tail { scope with mutables } body]
  | Cassign (v, value) ->
      "seq" $ ["set" $ [Atom (variable v); as_type (Variables.find v scope.mutables) (tree scope value)]; unit]
  | Csequence (first, second) -> "seq" $ [tree scope first; tree ~tail scope second]
  | Cifthenelse (test, _, yes, _, no, _) -> "if" $ [condition scope test; tree ~tail scope yes; tree ~tail scope no]
  | Cswitch (value, table, cases, _) ->
      let case number (body, _) =
        let chosen = List.filter (fun i -> table.(i) = number) (List.init (Array.length table) Fun.id) in
        if chosen = [] then [] else ["case" $ [List (List.map int chosen); tree ~tail scope body]]
      in
      "switch" $ bits (tree scope value) :: List.concat (List.mapi case (Array.to_list cases)) @ ["unreachable" $ []]
  | Ccatch (recursion, handlers, body) ->
      let name (number, params, _, _) = (number, (fresh '^' "catch", List.map snd params)) in
      let inner = { scope with handlers = List.map name handlers @ scope.handlers } in
      let repeats = function Cexit (n, _) -> List.exists (fun (m, _, _, _) -> m = n) handlers | _ -> false in
      let handler (number, params, body, _) =
        let polls = if recursion = Recursive && reaches repeats body then [poll] else [] in
        let body = tree ~tail (if recursion = Recursive then inner else scope) body in
        "handler" $ fst (List.assoc number inner.handlers) :: List (List.map binder params) :: polls @ [body]
      in
      "catch" $ (if recursion = Recursive then [Atom "[recursive]"] else []) @ tree ~tail inner body :: List.map handler handlers
  | Cexit (number, operands) ->
      let label, types = List.assoc number scope.handlers in
      in_order scope operands (fun operands -> "exit" $ label :: List.map2 as_type types operands)
  | Ctrywith (body, v, handler, _) ->
      let opening = [Atom "[exception]"; fresh '^' "with"; List [binder (v, typ_val)]] in
      "try" $ [tree scope body; "handler" $ opening @ [tree ~tail scope handler]]
  | Cop (Calloc, _, _) -> (
      match plan ~room:(Config.max_young_wosize + 1) e with
      | Value _ -> invalid_arg "an allocation with no constant header"
      | shape -> in_order scope (leaves shape) (allocate shape))
  | Cop (Capply _, Cconst_symbol (name, _) :: operands, _) when Hashtbl.mem scope.functions name ->
      in_order scope operands (call scope ~tail (`Own name))
  | Cop (Capply _, callee :: operands, _) ->
      (* [caml_send] takes the address of a method cache as a plain word. *)
      let pass e tree = match e with Cop (Cadda, _, _) -> bits tree | _ -> tree in
      in_order scope (callee :: operands) (fun all ->
          call scope ~tail (`Other (List.hd all)) (List.map2 pass operands (List.tl all)))
  | Cop (Cadda, [(Cconst_int _ as distance); base], info) -> tree scope (Cop (Cadda, [base; distance], info))
  | Cop (op, operands, _) -> in_order scope operands (operation op)

and condition scope = function
  | Cop (((Ccmpi _ | Ccmpa _ | Ccmpf _) as op), operands, _) -> in_order scope operands (comparison op)
  | e -> "ne" $ [bits (tree scope e); int 0]

(* OCaml evaluates operands from right to left, and trees go the other way. So those whose turn
   matters are named first, last one outermost, and the others are left for [user] to evaluate. *)
and in_order scope operands user =
  let rec reads_variable = function
    | Cvar v -> Variables.mem v scope.mutables
    | e -> List.exists reads_variable (children e)
  in
  let rec go ~acts_later named = function
    | [] -> (List.rev named, Fun.id)
    | e :: rest ->
        let own = effect e in
        let name = fresh '%' "operand" in
        let is_early = own = Acts || (acts_later && (own = Reads || reads_variable e)) in
        let trees, around = go ~acts_later:(acts_later || own = Acts) ((if is_early then name else tree scope e) :: named) rest in
        (trees, if is_early then fun body -> around ("let" $ [name; tree scope e; body]) else around)
  in
  let trees, around = go ~acts_later:false [] operands in
  around (user trees)

(* A cycle of tail calls must pass one that is indirect, or goes to a function still [to_come]. *)
let needs_poll to_come body =
  let calls = ref [] in
  let rec find e =
    match e with
    | Cop (Capply _, Cconst_symbol (name, _) :: _, _) when not (Hashtbl.mem to_come name) -> ()
    | Cop (Capply _, _, _) -> calls := e :: !calls
    | Ctrywith (_, _, handler, _) -> find handler
    | _ -> ignore (iter_shallow_tail find e)
  in
  find body;
  reaches (fun e -> List.memq e !calls) body

let definition functions to_come { fun_name; fun_args; fun_body; _ } =
  let scope = { functions; self = fun_name; mutables = Variables.empty; handlers = [] } in
  let polls = if needs_poll to_come fun_body then [poll] else [] in
  Hashtbl.remove to_come fun_name;
  "function" $ symbol fun_name :: Atom "[export convention=ocaml]" :: List (List.map binder fun_args)
               :: List [Atom "managed"] :: polls @ [tree ~tail:true scope fun_body]

let data items =
  let is_global = Hashtbl.create 64 in
  List.iter (function Cglobal_symbol name -> Hashtbl.replace is_global name () | _ -> ()) items;
  let byte c = if c < ' ' || c > '~' || c = '"' || c = '\\' then Printf.sprintf "\\%02x" (Char.code c) else String.make 1 c in
  let datum = function
    | Cglobal_symbol _ -> []
    | Cdefine_symbol name -> ["symbol" $ (if Hashtbl.mem is_global name then [Atom "[export]"] else []) @ [symbol name]]
    | Cint8 n -> [atom "%d:i8" n]
    | Cint16 n -> [atom "%d:i16" n]
    | Cint32 n -> [atom "%nd:i32" n]
    | Cint n -> [atom "%nd:i64" n]
    | Csingle x -> [atom "%ld:i32" (Int32.bits_of_float x)]
    | Cdouble x -> [float x]
    | Csymbol_address name -> [symbol name]
    | Cstring text -> [atom "\"%s\"" (String.concat "" (List.map byte (List.of_seq (String.to_seq text))))]
    | Cskip size -> ["zeros" $ [int size]]
    | Calign size -> ["align" $ [int size]]
  in
  List.concat_map datum items

(* The runtime wants the bounds of each module's code and data, and a table of frames, which is
   empty here: frames.c makes one for all modules from Sedge's records. *)
let write out phrases =
  let own suffix = Compilenv.make_symbol (Some suffix) in
  let definitions = List.filter_map (function Cfunction f -> Some f | Cdata _ -> None) phrases in
  let functions = Hashtbl.create 64 in
  List.iter (fun f -> Hashtbl.replace functions f.fun_name (List.map snd f.fun_args)) definitions;
  let to_come = Hashtbl.copy functions in
  let item tree = print out tree; output_char out '\n' in
  let bound name = item ("function" $ [symbol (own name); Atom "[export]"; List []; List []; "trap" $ []]) in
  let label name = [Cglobal_symbol (own name); Cdefine_symbol (own name)] in
  let items = List.concat_map (function Cdata items -> Calign 8 :: items | Cfunction _ -> []) phrases in
  let ending = (Calign 8 :: Cint 0n :: label "data_end") @ (Cint 0n :: label "frametable") @ [Cint 0n] in
  output_string out declarations;
  bound "code_begin";
  List.iter (fun f -> item (definition functions to_come f)) definitions;
  bound "code_end";
  item ("data" $ symbol (own "data_begin") :: Atom "[export]" :: data (items @ ending))
