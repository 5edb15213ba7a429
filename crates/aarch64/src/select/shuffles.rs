//! Shuffles: one instruction where some permutation matches at some size of lane, and else tables.

use sedge_codegen::mir::{Inst, Opcode, Reg, RegClass};
use sedge_codegen::select::{Moves, Selector as _};
use sedge_dag::{Op, Type, Value};
use smallvec::SmallVec;

use super::Selector;
use crate::op::*;

/// For each lane, where it comes from among those of two sources; or -1 for anywhere.
type Mask = SmallVec<[i32; 16]>;

/// One instruction, with the numbers of the sources that it reads.
struct Permutation {
    inst: Inst,
    sources: [usize; 2],
}

/// The same shuffle on lanes of twice the size, if it is one.
fn widened(mask: &[i32]) -> Option<Mask> {
    let pair = |pair: &[i32]| match *pair {
        [-1, -1] => Some(-1),
        [low, high] if low % 2 == 0 && (high == -1 || high == low + 1) => Some(low / 2),
        [-1, high] if high % 2 == 1 => Some(high / 2),
        _ => None,
    };
    mask.chunks(2).map(pair).collect::<Option<Mask>>().filter(|_| mask.len() > 2)
}

/// The instruction that does `mask`, at that size of lane or a larger one.
fn find(mask: &[i32]) -> Option<Permutation> {
    let (count, width) = (mask.len() as i32, (16 / mask.len()) as u8);
    let matching = |opcode: Opcode, width: u8, immediate: i32, pick: &dyn Fn(i32) -> i32| {
        let holds = |sources: &[usize; 2]| {
            let origin =
                |lane| sources[(pick(lane) / count) as usize] as i32 * count + pick(lane) % count;
            (0..).zip(mask).all(|(lane, &wanted)| wanted < 0 || wanted == origin(lane))
        };
        let sources = [[0, 0], [1, 1], [0, 1], [1, 0]].into_iter().find(holds)?;
        Some(Permutation {
            inst: Inst::new(opcode, width, &[]).with_immediate(immediate.into()),
            sources,
        })
    };
    let (first_lane, first) =
        (0..).zip(mask).find(|(_, pick)| **pick >= 0).map_or((0, 0), |(lane, &pick)| (lane, pick));
    let start = (first - first_lane).rem_euclid(count);
    let reversal = |(opcode, bytes): (Opcode, i32)| {
        let last = bytes / i32::from(width) - 1;
        matching(opcode, width, 0, &|lane| lane ^ last.max(0)).filter(|_| last > 0)
    };
    matching(Opcode::COPY, 16, 0, &|lane| lane)
        .or_else(|| find(&widened(mask)?))
        .or_else(|| matching(VDUP_LANE, width, first % count, &|_| first % count))
        .or_else(|| matching(VEXT, 1, start * i32::from(width), &|lane| lane + start))
        .or_else(|| [(VREV64, 8), (VREV32, 4), (VREV16, 2)].into_iter().find_map(reversal))
        .or_else(|| {
            (0..2).find_map(|odd| {
                let [zip, unzip, transpose] =
                    [[VZIP1, VUZP1, VTRN1], [VZIP2, VUZP2, VTRN2]][odd as usize];
                matching(zip, width, 0, &|lane| lane / 2 + lane % 2 * count + odd * count / 2)
                    .or_else(|| matching(unzip, width, 0, &|lane| 2 * lane + odd))
                    .or_else(|| {
                        matching(transpose, width, 0, &|lane| (lane & !1) + lane % 2 * count + odd)
                    })
            })
        })
}

/// The source that all but at most `limit` lanes of `mask` are left in, and those lanes with their picks.
fn insertions(mask: &[i32], limit: usize) -> Option<(usize, Vec<(i32, i32)>)> {
    let strays = |source: usize| {
        let is_stray =
            |&(lane, pick): &(i32, i32)| pick >= 0 && pick != lane + (source * mask.len()) as i32;
        (source, (0..).zip(mask.iter().copied()).filter(is_stray).collect::<Vec<_>>())
    };
    (0..2)
        .map(strays)
        .min_by_key(|(_, strays)| strays.len())
        .filter(|(_, strays)| strays.len() <= limit)
}

impl Selector<'_> {
    pub(super) fn select_shuffle(&mut self, value: Value) {
        let (graph, result) = (self.graph, self.result(value));
        let (node, count) = (&graph[value], graph.ty(value).lanes() as i32);
        let sources = [0, 1].map(|at| node.operand(at));
        let simplified = |&pick: &i32| match pick {
            _ if pick < 0 || graph[sources[(pick / count) as usize]].op == Op::Undef => -1,
            _ if sources[0] == sources[1] => pick % count,
            _ => pick,
        };
        let mut mask: Mask = graph.shuffle_mask(node).iter().map(simplified).collect();
        if let Some(Permutation { mut inst, sources: numbers }) = find(&mask) {
            let is_binary =
                !matches!(inst.opcode, Opcode::COPY | VDUP_LANE | VREV64 | VREV32 | VREV16);
            let second = if is_binary { self.reg(sources[numbers[1]]) } else { Reg::NONE };
            inst.regs[..3].copy_from_slice(&[result, self.reg(sources[numbers[0]]), second]);
            return self.emit(inst);
        }
        while let Some(wider) = widened(&mask) {
            mask = wider;
        }
        let (count, width) = (mask.len() as i32, (16 / mask.len()) as u8);
        let Some((kept, strays)) = insertions(&mask, 2) else {
            return self.look_up(result, sources, &mask);
        };
        let mut vector = self.reg(sources[kept]);
        for (lane, pick) in strays {
            let regs =
                [self.temporary(node.ty), vector, self.reg(sources[(pick / count) as usize])];
            self.emit(Inst {
                modifiers: (pick % count) as u16,
                ..Inst::new(VSET_LANE, width, &regs).with_immediate(lane.into())
            });
            vector = regs[0];
        }
        self.copy(node.ty, result, vector);
    }

    /// Takes the bytes of each source by a table of its own, as a table of two registers would
    /// need them to be neighbours.
    fn look_up(&mut self, result: Reg, sources: [Value; 2], mask: &[i32]) {
        let (bytes, size, mut so_far) = (Type::I8.by(16), 16 / mask.len(), None);
        for (number, source) in sources.into_iter().enumerate() {
            let index = |byte: usize| {
                let pick = usize::try_from(mask[byte / size]).ok()?;
                Some(if pick / mask.len() == number {
                    (pick % mask.len() * size + byte % size) as u64
                } else {
                    0xff
                })
            };
            if (0..16).filter_map(index).all(|index| index == 0xff) {
                continue;
            }
            let maker = self.maker_of_lanes(bytes, (0..16).map(index));
            let (indices, next, table) = (
                self.mir.new_constant(RegClass::Vector, 16, maker),
                self.temporary(bytes),
                self.reg(source),
            );
            self.emit(match so_far.replace(next) {
                Some(before) => Inst::new(VTBX, 1, &[next, before, table, indices]),
                None => Inst::new(VTBL, 1, &[next, table, indices]),
            });
        }
        so_far.inspect(|&last| self.copy(bytes, result, last));
    }
}
