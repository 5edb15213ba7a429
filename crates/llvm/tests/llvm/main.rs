//! Tests from the bytes of a module to its graphs.

mod bitcode;
mod lowering;

use std::error::Error;

use sedge_dag::{Graph, Intrinsic, Module, Op, TargetInfo, Type};
use sedge_llvm::{Lowerer, Settings};

/// A target on which everything is legal.
struct AnyTarget;

impl TargetInfo for AnyTarget {
    fn is_legal_type(&self, _: Type) -> bool {
        true
    }

    fn is_legal(&self, _: Op, _: Type, _: Type) -> bool {
        true
    }

    fn long_double(&self) -> Type {
        Type::F80
    }

    fn intrinsic(&self, _: &[u8]) -> Option<Intrinsic> {
        None
    }

    fn address_space(&self, _: u32) -> u8 {
        0
    }
}

/// The module in `bytes`, and the verified graph of each of its functions.
fn lower(bytes: &[u8]) -> Result<(Module, Vec<Graph>), Box<dyn Error>> {
    let source = sedge_llvm::Module::open(bytes, "input")?;
    let (module, map) = sedge_llvm::lower_module(&source, &Settings::default())?;
    let (mut lowerer, mut graphs) = (Lowerer::default(), Vec::new());
    for symbol in module.symbols.keys().filter(|&symbol| module.function(symbol).is_some()) {
        let mut graph = Graph::default();
        lowerer.read(&source, &module, symbol)?;
        lowerer.lower(&source, &map, &module, &AnyTarget, symbol, &mut graph)?;
        sedge_dag::verify(&graph, &module, None)?;
        graphs.push(graph);
    }
    Ok((module, graphs))
}

#[track_caller]
fn assert_fails(bytes: &[u8], message: &str) {
    let error = lower(bytes).expect_err(message).to_string();
    assert!(error.contains(message), "{error}");
}
