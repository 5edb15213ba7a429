//! The drawings of an explanation, as SVG: the flow of control, and live ranges.

use std::collections::HashMap;
use std::fmt::Write;

use sedge_codegen::mir;

/// The height of a line of text, as the style sheet has it.
const LINE: usize = 16;
/// The room for the names above the live ranges, which the style sheet leaves above their text too.
const HEAD: usize = 40;
const LANE: usize = 11;
const BLOCK_STEP: usize = 36;
const BLOCK_WIDTH: usize = 130;
/// How far an edge bends out, at most.
const BEND: usize = 120;

/// A block, in the order of the code.
pub(super) struct Block {
    name: String,
    frequency: f32,
    /// The position of each successor, and how likely it is.
    edges: Vec<(usize, f32)>,
}

/// A register or a spill slot that is in use through some lines of one block.
pub(super) struct Range {
    pub holder: String,
    pub is_spill: bool,
    pub lines: std::ops::Range<u32>,
    pub origin: u32,
}

pub(super) fn blocks(function: &mir::Function) -> Vec<Block> {
    let positions: HashMap<_, _> = function.layout.iter().zip(0..).collect();
    let edge = |edge: &mir::Edge| Some((*positions.get(&edge.target)?, edge.probability));
    let block = |&block: &mir::Block| Block {
        name: block.to_string(),
        frequency: function.blocks[block].frequency,
        edges: function.edges_from(block).iter().filter_map(edge).collect(),
    };
    function.layout.iter().map(block).collect()
}

/// Blocks from top to bottom, with jumps ahead on the right and jumps back on the left.
pub(super) fn flow(blocks: &[Block]) -> String {
    let hottest = blocks.iter().map(|block| block.frequency).fold(f32::MIN_POSITIVE, f32::max);
    let (width, height) = (2 * BEND + BLOCK_WIDTH, BLOCK_STEP * blocks.len());
    let mut svg = format!(
        "<svg width='{width}' height='{height}'><marker id='head' viewBox='0 0 2 2' refX='2' refY='1' \
         markerUnits='userSpaceOnUse' markerWidth='8' markerHeight='8' orient='auto'><path d='M0 0L2 1L0 2z'/></marker>"
    );
    for (position, Block { name, frequency, edges }) in blocks.iter().enumerate() {
        let (top, middle, heat) =
            (BLOCK_STEP * position + 2, BEND + BLOCK_WIDTH / 2, frequency / hottest);
        for &(target, probability) in edges {
            let (from, to) = (top + 14, BLOCK_STEP * target + 8);
            let bend = (25 + 12 * target.abs_diff(position)).min(BEND);
            let (side, out) = match target > position {
                true => (BEND + BLOCK_WIDTH, BEND + BLOCK_WIDTH + bend),
                false => (BEND, BEND - bend),
            };
            let path = match target == position + 1 {
                true => format!("M{middle} {}V{}", top + 20, top + BLOCK_STEP),
                false => format!("M{side} {from}C{out} {from} {out} {to} {side} {to}"),
            };
            let (thickness, percent) = (1.0 + 2.0 * heat * probability, 100.0 * probability);
            let _ = write!(
                svg,
                "<path class='edge' d='{path}' stroke-width='{thickness:.1}'><title>{percent:.0}%</title></path>"
            );
        }
        let _ = write!(
            svg,
            "<rect class='block' x='{BEND}' y='{top}' width='{BLOCK_WIDTH}' height='20' fill-opacity='{heat:.2}'/>\
             <text x='{middle}' y='{}' text-anchor='middle'>{name} × {frequency:.2}</text>",
            top + 14
        );
    }
    svg + "</svg>"
}

/// A lane for each holder, to stand beside `line_count` lines of which the first `skipped` are no code.
pub(super) fn ranges(ranges: &[Range], skipped: usize, line_count: usize) -> String {
    let lanes: Vec<_> = ranges.chunk_by(|one, other| one.holder == other.holder).collect();
    let (width, height) = (LANE * lanes.len() + 4, HEAD + LINE * line_count);
    let mut svg = format!("<svg class='ranges' width='{width}' height='{height}'>");
    for (left, lane) in (2..).step_by(LANE).zip(lanes) {
        let Range { holder, is_spill, .. } = &lane[0];
        let class = if *is_spill { "spill" } else { "register" };
        let _ = write!(
            svg,
            "<text transform='translate({} {HEAD}) rotate(-90)'>{holder}</text>",
            left + 7
        );
        for Range { lines, origin, .. } in lane {
            let top = HEAD + LINE * (skipped + lines.start as usize) + LINE / 2;
            let _ = write!(
                svg,
                "<rect class='{class}' data-origin='{origin}' x='{left}' y='{top}' width='7' height='{}'><title>{holder}</title></rect>",
                (LINE * lines.len()).max(4) - 2
            );
        }
    }
    svg + "</svg>"
}
