//! What the unit tests share: a small target, and graphs of one block.

use crate::{
    AbiValue, Builder, BuilderState, Graph, Intrinsic, Module, Op, TargetInfo, Type, Value, verify,
};

/// A target with all operations on `i32` but rotations, and no others.
pub struct Narrow;

impl TargetInfo for Narrow {
    fn is_legal_type(&self, ty: Type) -> bool {
        ty == Type::I32
    }

    fn is_legal(&self, op: Op, result: Type, _: Type) -> bool {
        result == Type::I32 && op != Op::Rotl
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

/// The graph that `fill` makes from arguments of these types, and what `fill` gives.
pub fn build<T>(
    module: &Module,
    params: &[Type],
    fill: impl FnOnce(&mut Builder, &[Value]) -> T,
) -> (Graph, T) {
    let (mut graph, mut state) = (Graph::default(), BuilderState::default());
    let mut builder = Builder::new(&mut graph, &mut state, module, &Narrow, 0);
    builder.graph.signature.params = params.iter().map(|&ty| AbiValue::new(ty)).collect();
    let arguments: Vec<_> = (0..).zip(params).map(|(i, &ty)| builder.argument(i, ty)).collect();
    let result = fill(&mut builder, &arguments);
    builder.finish();
    (graph, result)
}

/// The value that `make` gives, verified, as a nested expression of the arguments `a`, `b`, ….
pub fn expression(params: &[Type], make: impl FnOnce(&mut Builder, &[Value]) -> Value) -> String {
    let module = Module::default();
    let (graph, value) = build(&module, params, |builder, arguments| {
        let value = make(builder, arguments);
        builder.unreachable();
        value
    });
    verify(&graph, &module, None).unwrap();
    nested(&graph, &module, value)
}

fn nested(graph: &Graph, module: &Module, value: Value) -> String {
    let line = graph.display_node(module, value).to_string();
    let text = line.split_once(" = ").unwrap().1;
    if graph[value].op == Op::Argument {
        return char::from(b'a' + graph[value].detail as u8).to_string();
    }
    if graph.home(value).is_none() {
        return text.to_owned();
    }
    let mut words = vec![text.split(' ').next().unwrap().to_owned()];
    words.extend(graph.operands(value).iter().map(|&operand| nested(graph, module, operand)));
    format!("({})", words.join(" "))
}
