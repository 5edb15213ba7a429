//! Drafts with variables and random control flow, against running their steps directly.

use proptest::prelude::*;

use crate::testing::build;
use crate::{Block, Flags, Graph, IntCondition, Module, Op, Type, verify};

const VARIABLES: usize = 3;
const BLOCKS: usize = 9;
const STEPS: usize = 60;

/// A block that sets one variable from two others, and tests a bit of one to choose its successor.
type Step = ([usize; 4], [usize; 2]);

fn next(variables: &mut [u64; VARIABLES], block: usize, steps: &[Step]) -> usize {
    let ([to, a, b, tested], successors) = steps[block];
    variables[to] = variables[a].wrapping_mul(3).wrapping_add(variables[b]) ^ block as u64;
    successors[(variables[tested] & 4 == 0) as usize]
}

/// The first `STEPS` values that `graph` stores.
fn trace(graph: &Graph, argument: u64) -> Vec<u64> {
    let mut values = vec![0; graph.value_count()];
    let (mut block, mut stored) = (Block::ENTRY, Vec::new());
    while stored.len() < STEPS {
        let get = |values: &[u64], value| {
            graph.constant(value).unwrap_or(values[value.as_u32() as usize])
        };
        let mut way = 0;
        for value in graph.block_values(block) {
            let node = &graph[value];
            let operand = |index| graph.operands(value).get(index).map_or(0, |&v| get(&values, v));
            let words = [0, 1, 2].map(operand);
            match node.op {
                Op::Param | Op::Jump => {}
                Op::Argument => values[value.as_u32() as usize] = argument,
                Op::Store => stored.push(words[1]),
                Op::Branch => way = graph.way_taken(node, words[0]),
                _ => {
                    let node = node.with_flags(Flags::empty());
                    let result =
                        crate::eval::evaluate_word(&node, graph.ty(node.operand(0)), words);
                    values[value.as_u32() as usize] = result.unwrap();
                }
            }
        }
        let edge = &graph.edges_from(block)[way];
        let passed: Vec<u64> = graph.arguments(edge).iter().map(|&v| get(&values, v)).collect();
        for (param, value) in graph.params(edge.target).zip(passed) {
            values[param.as_u32() as usize] = value;
        }
        block = edge.target;
    }
    stored.truncate(STEPS);
    stored
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn variables_keep_their_values_whatever_the_flow_and_the_order_of_blocks(
        steps in prop::collection::vec(([0..VARIABLES, 0..VARIABLES, 0..VARIABLES, 0..VARIABLES], [0..BLOCKS, 0..BLOCKS]), BLOCKS),
        order in Just(Vec::from_iter(0..BLOCKS)).prop_shuffle(),
        argument: u64,
    ) {
        let module = Module::default();
        let (graph, ()) = build(&module, &[Type::I64], |b, a| {
            let variables = [(); VARIABLES].map(|()| b.new_variable(Type::I64));
            let blocks = [(); BLOCKS].map(|()| b.new_block());
            let initial = [a[0], b.int(Type::I64, 1), b.int(Type::I64, 6)];
            variables.into_iter().zip(initial).for_each(|(variable, value)| b.write(variable, value));
            b.jump(blocks[0], &[]);
            for block in order {
                let ([to, x, y, tested], successors) = steps[block];
                b.begin_any_block(blocks[block]);
                let (x, y) = (b.read(variables[x]), b.read(variables[y]));
                let product = b.binary_const(Op::Mul, x, 3);
                let sum = b.binary(Op::Add, product, y);
                let result = b.binary_const(Op::Xor, sum, block as i64);
                b.write(variables[to], result);
                b.store(a[0], result, crate::Access::aligned(1));
                let tested = b.read(variables[tested]);
                let bit = b.binary_const(Op::And, tested, 4);
                let is_set = b.icmp_const(IntCondition::Ne, bit, 0);
                let [yes, no] = successors.map(|to| b.edge(blocks[to], &[], 0.0));
                b.branch(is_set, yes, no, Flags::empty());
            }
        });
        verify(&graph, &module, None).unwrap();
        let (mut variables, mut block) = ([argument, 1, 6], 0);
        let expected = (0..STEPS).map(|_| {
            let to = steps[block].0[0];
            block = next(&mut variables, block, &steps);
            variables[to]
        });
        prop_assert_eq!(trace(&graph, argument), expected.collect::<Vec<_>>());
    }
}
