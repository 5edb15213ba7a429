(* [export m.ml] does what [ocamlopt -c m.ml] does, but writes m.tree in place of m.o. *)

module Backend = struct
  let symbol_for_global' = Compilenv.symbol_for_global'
  let closure_symbol = Compilenv.closure_symbol
  let really_import_approx = Import_approx.really_import_approx
  let import_symbol = Import_approx.import_symbol
  let size_int = Arch.size_int
  let big_endian = Arch.big_endian

  (* One register is left for the closure. *)
  let max_sensible_number_of_arguments = Proc.max_arguments_for_tailcalls - 1
end

let export (info : Compile_common.info) (typed : Typedtree.implementation) =
  Compilenv.reset info.module_name;
  Clflags.use_inlining_arguments_set Clflags.classic_arguments;
  let program = Translmod.transl_store_implementation info.module_name (typed.structure, typed.coercion) in
  Ident.Set.iter Compilenv.require_global program.required_globals;
  let phrases =
    { program with code = Simplif.simplify_lambda program.code }
    |> Closure_middle_end.lambda_to_clambda ~backend:(module Backend) ~prefixname:info.output_prefix
         ~ppf_dump:info.ppf_dump
    |> Cmmgen.compunit
  in
  let out = open_out_bin (info.output_prefix ^ ".tree") in
  Trees.write out phrases;
  close_out out;
  Compilenv.save_unit_info (Compile_common.cmx info)

let () =
  match Sys.argv with
  | [| _; source_file |] -> (
      Clflags.native_code := true;
      try
        Compile_common.with_info ~native:true ~tool_name:"export" ~source_file
          ~output_prefix:(Filename.remove_extension source_file) ~dump_ext:"cmx"
          (Compile_common.implementation ~backend:export)
      with error ->
        Location.report_exception Format.err_formatter error;
        exit 2)
  | _ ->
      prerr_endline "usage: export FILE.ml";
      exit 2
