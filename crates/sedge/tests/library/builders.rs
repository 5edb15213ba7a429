//! Trees made in Rust: folds, rewrites, extensions, blocks, depth and mistakes.

use std::thread;

use sedge::Jit;
use sedge::tree::{
    Builder, Coeffect, Effect, Effects, Expr, Extension, Function, Module, Op, Operator,
    SsaBuilder, Type,
};

use crate::{add, call, levels};

fn module_of(function: Function) -> Module {
    let mut module = Module::new("test");
    module.define_function("f", function).export();
    module
}

#[track_caller]
fn check<const N: usize>(function: Function, cases: &[([i64; N], i64)]) {
    let module = module_of(function);
    for loaded in levels().map(|options| add(&Jit::new(options), &module)) {
        for &(arguments, expected) in cases {
            assert_eq!(call(&loaded, "f", arguments), expected, "{arguments:?}");
        }
    }
}

fn count(function: &Function, is_wanted: fn(&Op) -> bool) -> usize {
    function.body().fold(|node, below| usize::from(is_wanted(node.op())) + below.sum::<usize>())
}

#[test]
fn a_rewrite_replaces_the_nodes_that_a_fold_counts() {
    let b = Builder::new();
    let x = b.param("x", Type::I64);
    let function = b.finish(&[Type::I64], b.if_else((x + 1).gt(0), x + 10, x * 2)).unwrap();
    let is_add = |op: &Op| matches!(op, Op::Compute(Operator::Add));
    let rewritten =
        function.rewrite(|_, node, it| is_add(node.op()).then(|| it[0] - it[1])).unwrap();
    assert_eq!((count(&function, is_add), count(&rewritten, is_add)), (2, 0));
    check(function, &[([1], 11), ([5], 15)]);
    check(rewritten, &[([1], 2), ([5], -5)]);
}

/// One extension of each sort.
#[derive(Debug)]
enum Own {
    Square,
    Half,
    IsOdd,
    /// Adds a square to the word at an address.
    Accumulate,
    Endless,
}

impl Extension for Own {
    fn results(&self) -> Vec<Type> {
        match self {
            Self::Square | Self::Endless => vec![Type::I64],
            Self::Half => vec![Type::F64],
            Self::IsOdd => vec![Type::COND],
            Self::Accumulate => vec![],
        }
    }

    fn effects(&self) -> Effects {
        match self {
            Self::Accumulate => Effects::new(Effect::Arbitrary, Coeffect::Reads),
            _ => Effects::NONE,
        }
    }

    fn lower<'b>(&self, b: &'b Builder, operands: &[Expr<'b>]) -> Expr<'b> {
        let x = operands[0];
        match self {
            Self::Square => x * x,
            Self::Half => x * 0.5,
            Self::IsOdd => (x & 1).ne(0),
            Self::Accumulate => {
                x.store(Type::I64, x.load(Type::I64) + Self::Square.of(b, &operands[1..]))
            }
            Self::Endless => Self::Endless.of(b, operands),
        }
    }
}

impl Own {
    fn of<'b>(self, b: &'b Builder, operands: &[Expr<'b>]) -> Expr<'b> {
        b.node(Op::Extension(std::sync::Arc::new(self)), operands)
    }
}

#[test]
fn extensions_of_each_sort_are_folded_over_and_lowered() {
    let b = &Builder::new();
    let (cell, x) = (b.param("cell", Type::I64), b.param("x", Type::I64));
    let is_half = Own::Half.of(b, &[b.float(Type::F64, 3.0)]).eq(1.5);
    let update = b.when(Own::IsOdd.of(b, &[x]) & is_half, Own::Accumulate.of(b, &[cell, x + 1]));
    // The first load must not be delayed past the extension that stores.
    let difference = cell.load(Type::I64) - b.seq((update, cell.load(Type::I64)));
    let function = b.finish(&[Type::I64], difference).unwrap();
    assert_eq!(count(&function, |op| matches!(op, Op::Extension(_))), 3);
    let mut cell = 0i64;
    let address = &raw mut cell as i64;
    check(function, &[([address, 3], -16), ([address, 4], 0)]);
}

#[test]
fn an_extension_that_lowers_to_itself_is_an_error() {
    let b = &Builder::new();
    let module = module_of(b.finish(&[Type::I64], Own::Endless.of(b, &[b.expr(1)])).unwrap());
    assert!(module.check().unwrap_err().message().contains("more than 32 times"));
}

#[test]
fn blocks_may_form_a_loop_with_two_entries() {
    let b = Builder::new();
    let n = b.param("n", Type::I64);
    let mut ssa = SsaBuilder::new(&b);
    let [odd, even] = [(); 2].map(|()| ssa.block(&[Type::I64; 2]));
    let done = ssa.block(&[Type::I64]);
    let step = ssa.value(n & 1);
    ssa.branch(step.ne(0), (odd, (n, 0)), (even, (n, 0)));
    for (block, other, weight) in [(odd, even, 1), (even, odd, 100)] {
        let params = ssa.switch_to(block);
        let (left, sum) = (ssa.value(params[0] - 1), ssa.value(params[1] + weight));
        ssa.branch(left.gt(0), (other, (left, sum)), (done, sum));
    }
    let sum = ssa.switch_to(done)[0];
    ssa.ret(sum + step * 10_000);
    check(b.finish(&[Type::I64], ssa.finish()).unwrap(), &[([4], 202), ([5], 10_203)]);
}

#[test]
fn a_value_must_dominate_its_uses() {
    let b = Builder::new();
    let n = b.param("n", Type::I64);
    let mut ssa = SsaBuilder::new(&b);
    let [side, join] = [(); 2].map(|()| ssa.block(&[]));
    ssa.branch(n.gt(0), (side, ()), (join, ()));
    ssa.switch_to(side);
    let value = ssa.value(n + 1);
    ssa.jump(join, ());
    ssa.switch_to(join);
    ssa.ret(value);
    let error = module_of(b.finish(&[Type::I64], ssa.finish()).unwrap()).check().unwrap_err();
    assert!(error.message().contains("scope"), "{error}");
}

#[test]
fn a_mistake_names_the_line_of_rust_that_made_it() {
    let b = Builder::new();
    let (x, y) = (b.param("x", Type::I64), b.param("y", Type::F64));
    let (sum, line) = (x + y, line!());
    let error = module_of(b.finish(&[Type::I64], sum).unwrap()).check().unwrap_err();
    assert!(error.to_string().contains(&format!("builders.rs:{line}")), "{error}");

    let b = Builder::new();
    let shared = b.param("x", Type::I64) + 1;
    assert!(b.finish(&[Type::I64], shared * shared).unwrap_err().message().contains("used twice"));
}

#[test]
fn deep_trees_need_no_deep_stack() {
    const DEPTH: i64 = 6_000;
    let work = || {
        let b = Builder::new();
        let x = b.param("x", Type::I64);
        let body = (0..DEPTH).fold(x, |tree, level| match level % 3 {
            0 => b.if_else(x.eq(-level - 1), level, tree),
            1 => b.bind("y", tree, |y| y + x),
            _ => b.seq((b.expr(0), tree ^ level)),
        });
        let function = b.finish(&[Type::I64], body).unwrap().rewrite(|_, _, _| None).unwrap();
        let parsed = Module::parse(module_of(function).to_string(), "deep.tree").unwrap();
        let expected = (0..DEPTH).fold(7, |it, level| [it, it + 7, it ^ level][level as usize % 3]);
        check(parsed.functions().next().unwrap().1.clone(), &[([7], expected)]);
    };
    thread::Builder::new().stack_size(512 << 10).spawn(work).unwrap().join().unwrap();
}
