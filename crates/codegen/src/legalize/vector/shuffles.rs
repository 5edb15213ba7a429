//! Shuffles of any length, as shuffles of two registers at a time.

use sedge_dag::{Op, Type, Value};
use smallvec::SmallVec;

use super::lanes::{self, Lanes};
use super::masks;
use super::registers::{constant_lanes, is_packed, packed_layout, splat_source};
use crate::legalize::{Parts, Rebuild, Term};

/// For each lane of a result, its source, or -1 for any.
pub(super) type Picks = SmallVec<[i32; 32]>;

/// The lanes of `a` and `b` that `mask` chooses.
pub fn shuffle(rebuild: &mut Rebuild<'_>, a: Term, b: Term, mask: &[i32]) -> Term {
    let (ty, count) = (a.ty.by(mask.len() as u32), a.ty.lanes() as i32);
    let Some(layout) = packed_layout(rebuild, ty).filter(|_| is_packed(rebuild, a.ty)) else {
        let scalars = mask.iter().map(|&pick| match pick {
            ..0 => rebuild.undef(ty.element()),
            _ => lanes::lane(rebuild, if pick < count { a } else { b }, (pick % count) as u32),
        });
        let scalars: Lanes = scalars.collect();
        return lanes::build(rebuild, &scalars);
    };
    if ty.element() == Type::I1 {
        // Even a lane that does not matter must be all ones or all zeros.
        let mask: Picks = mask
            .iter()
            .zip(0..)
            .map(|(&pick, at)| if pick < 0 { at % count } else { pick })
            .collect();
        let operands = masks::to_common_lanes(rebuild, &[a, b]);
        let lanes = shuffle(rebuild, operands[0], operands[1], &mask);
        return masks::from_lanes(rebuild, lanes);
    }
    let mut sources = rebuild.parts(a);
    let padding = sources.len() as i32 * rebuild.builder.ty(sources[0]).lanes() as i32 - count;
    sources.extend(rebuild.parts(b));
    let registers = mask.chunks(layout.part.lanes() as usize).map(|chunk| {
        let mut picks: Picks =
            chunk.iter().map(|&pick| if pick < count { pick } else { pick + padding }).collect();
        picks.resize(layout.part.lanes() as usize, -1);
        gather(rebuild, &sources, &picks)
    });
    let registers: Parts = registers.collect();
    rebuild.assemble(ty, &registers)
}

/// Lanes `start..start + count` of `vector`.
pub(super) fn slice(rebuild: &mut Rebuild<'_>, vector: Term, start: u32, count: u32) -> Term {
    let mask: Picks = (start as i32..(start + count) as i32).collect();
    shuffle(rebuild, vector, vector, &mask)
}

/// Half number `which` of a register that is not of the smallest size.
pub fn half(rebuild: &mut Rebuild<'_>, register: Term, which: u32) -> Term {
    let count = register.ty.lanes() / 2;
    slice(rebuild, register, which * count, count)
}

/// The register whose halves are `low` and `high`.
pub fn concatenate(rebuild: &mut Rebuild<'_>, low: Term, high: Term) -> Term {
    let mask: Picks = (0..2 * low.ty.lanes() as i32).collect();
    shuffle(rebuild, low, high, &mask)
}

/// The register of the lanes that `picks` chooses from any number of `sources`.
fn gather(rebuild: &mut Rebuild<'_>, sources: &[Value], picks: &[i32]) -> Value {
    let source_type = rebuild.builder.ty(sources[0]);
    let count = source_type.lanes() as i32;
    let mut used = Parts::new();
    let renumber = |&pick: &i32| {
        if pick < 0 || rebuild.builder.graph[sources[(pick / count) as usize]].op == Op::Undef {
            return -1;
        }
        let source = sources[(pick / count) as usize];
        let position = used.iter().position(|&known| known == source).unwrap_or_else(|| {
            used.push(source);
            used.len() - 1
        });
        position as i32 * count + pick % count
    };
    let picks: Picks = picks.iter().map(renumber).collect();
    match used[..] {
        [] => rebuild.builder.undef(source_type.by(picks.len() as u32)),
        [only] => of_one(rebuild, only, &picks),
        [first, second] => rebuild.builder.shuffle(first, second, &picks),
        _ => {
            // Each side's lanes are put in their final places, and the two are blended.
            let boundary = (used.len().next_power_of_two() / 2) as i32 * count;
            let [first, second] = [true, false].map(|side| {
                let keep = |&pick: &i32| if (pick < boundary) == side { pick } else { -1 };
                gather(rebuild, &used, &picks.iter().map(keep).collect::<Picks>())
            });
            let place = |(&pick, at): (&i32, i32)| match pick {
                ..0 => -1,
                _ => at + if pick < boundary { 0 } else { picks.len() as i32 },
            };
            gather(rebuild, &[first, second], &picks.iter().zip(0..).map(place).collect::<Picks>())
        }
    }
}

/// Lanes of one register, taken from where they came from if that is plain to see.
fn of_one(rebuild: &mut Rebuild<'_>, source: Value, picks: &[i32]) -> Value {
    let graph = &rebuild.builder.graph;
    let (node, ty) = (graph[source], graph.ty(source).by(picks.len() as u32));
    if ty == node.ty && picks.iter().zip(0..).all(|(&pick, at)| pick < 0 || pick == at) {
        return source;
    }
    let some_pick = picks.iter().copied().max().unwrap_or(0);
    let is_splat = picks.iter().all(|&pick| pick < 0 || pick == some_pick);
    if splat_source(graph, source).is_some()
        || node.op == Op::BuildVector && (is_splat || constant_lanes(graph, source).is_some())
    {
        let lane = |&pick: &i32| {
            let index = if pick < 0 { some_pick } else { pick };
            lanes::register_lane(rebuild, source, index as u32).value()
        };
        let scalars: SmallVec<[Value; 32]> = picks.iter().map(lane).collect();
        return lanes::build_register(rebuild, ty, &scalars);
    }
    if node.op == Op::Shuffle && graph.ty(node.operand(0)).lanes() < node.ty.lanes() {
        let inner = graph.shuffle_mask(&node);
        let through = |&pick: &i32| if pick < 0 { pick } else { inner[pick as usize] };
        let picks: Picks = picks.iter().map(through).collect();
        return gather(rebuild, &[node.operand(0), node.operand(1)], &picks);
    }
    let unused = rebuild.builder.undef(node.ty);
    rebuild.builder.shuffle(source, unused, picks)
}
