//! Webs: virtual registers that share one home because a copy, a tie or an edge connects them and
//! their live ranges do not overlap. The hottest connections are made first.

use cranelift_entity::EntityRef;
use sedge_dag::flow::Flow;

use super::liveness::Liveness;
use super::program::{Mention, Program, Segment, Usage};
use crate::mir::{Block, Function, Opcode, Reg, RegClass, Span, Traits};

/// A web grows no further than this, which keeps joining linear.
const MAX_SEGMENTS: usize = 2048;

/// A web is named by the index of one of its registers.
pub(super) type WebId = u32;

#[derive(Clone, Copy)]
pub(super) struct Web {
    /// In [`Webs::segments`], in order.
    pub segments: Span,
    /// In [`Webs::mentions`], in order: one for each instruction, and for each block that has the
    /// web as a parameter.
    pub mentions: Span,
    /// How many loads and stores the web would cost if it lived in a slot.
    pub weight: f32,
    pub class: RegClass,
    pub size: u8,
    /// Whether the web is made anew, not stored and reloaded.
    pub is_constant: bool,
    /// Whether any of its registers is a root.
    pub is_root: bool,
}

/// Something whose connections are made together.
#[derive(Clone, Copy)]
enum Site {
    /// The arguments of the edge with this index.
    Edge(u32),
    /// Some of [`Program::joins`], all in one block.
    Insts(Span),
}

#[derive(Default)]
pub(super) struct Webs {
    /// For each register its web, once they are formed; and until then, a step toward it.
    leaders: Vec<WebId>,
    /// Only leaders' entries have segments.
    pub webs: Vec<Web>,
    segments: Vec<Segment>,
    mentions: Vec<Mention>,
    /// The webs that are mentioned, in the order of their first mentions.
    pub in_order: Vec<WebId>,
    /// For each parameter, its position among those of its block.
    pub param_positions: Vec<u32>,
    /// See [`Liveness::is_exact`].
    pub is_exact: bool,
    sites: Vec<(f32, Site)>,
}

impl Webs {
    /// The web of the virtual register `reg`.
    #[inline]
    pub fn of(&self, reg: Reg) -> WebId {
        self.leaders[reg.virtual_index()]
    }

    /// Whether `reg`, of any kind, belongs to `web`.
    #[inline]
    pub fn holds(&self, web: WebId, reg: Reg) -> bool {
        reg.is_virtual() && self.of(reg) == web
    }

    #[inline]
    pub fn get(&self, web: WebId) -> &Web {
        &self.webs[web as usize]
    }

    #[inline]
    pub fn segments(&self, web: WebId) -> &[Segment] {
        &self.segments[self.get(web).segments.range()]
    }

    #[inline]
    pub fn mentions(&self, web: WebId) -> &[Mention] {
        &self.mentions[self.get(web).mentions.range()]
    }

    #[inline(never)]
    pub fn form(
        &mut self,
        program: &mut Program,
        liveness: &Liveness,
        function: &Function,
        flow: &Flow,
    ) {
        self.is_exact = liveness.is_exact;
        self.start_apart(liveness, function);
        self.span_loops(program, flow);
        // After a second return from a call, each slot must still hold what it held at the first.
        if !function.returns_twice {
            self.coalesce(program, function);
        }
        for (index, count) in program.mention_counts().enumerate() {
            let web = self.find(Reg::new_virtual(index));
            self.leaders[index] = web;
            self.webs[web as usize].mentions.end += count;
        }
        self.gather_mentions(program, function);
    }

    fn start_apart(&mut self, liveness: &Liveness, function: &Function) {
        self.leaders.clear();
        self.leaders.extend(0..function.virtual_regs.len() as WebId);
        self.webs.clear();
        // Most registers have one segment, which keeps its place. The others' lists follow.
        self.segments.clone_from(&liveness.last);
        let regs = function.virtual_regs.iter().zip(&liveness.last);
        self.webs.extend(regs.enumerate().map(|(index, (reg, last))| Web {
            segments: Span { start: index as u32, end: index as u32 + u32::from(last.to != 0) },
            mentions: Span::default(),
            weight: 0.0,
            class: reg.class,
            size: reg.size,
            is_constant: reg.constant.is_some(),
            is_root: reg.is_root,
        }));
        for (reg, _) in &liveness.earlier {
            self.webs[reg.virtual_index()].segments.end += 1;
        }
        // Each list is filled from its end.
        for &(reg, segment) in liveness.earlier.iter().rev() {
            let span = &mut self.webs[reg.virtual_index()].segments;
            if span.start as usize == reg.virtual_index() {
                let end = self.segments.len() + span.len();
                self.segments.resize(end, liveness.last[reg.virtual_index()]);
                *span = Span { start: end as u32 - 1, end: end as u32 };
            }
            span.start -= 1;
            self.segments[span.start as usize] = segment;
        }
    }

    /// Makes each constant that a loop may keep live in all of that loop.
    fn span_loops(&mut self, program: &Program, flow: &Flow) {
        let mut previous = None;
        for &(reg, inner) in &program.loop_constants {
            let span = match previous {
                Some((same, span)) if same == inner => span,
                _ => {
                    let blocks =
                        flow.loops[inner].header.index()..=program.loop_ends[inner.index()].index();
                    let members = blocks.map(Block::new).filter(|&b| flow.contains(inner, b));
                    Span::push(&mut self.segments, members.map(|b| program.block(b).points()))
                }
            };
            self.webs[reg.virtual_index()].segments = span;
            previous = Some((inner, span));
        }
    }

    #[inline]
    fn find(&mut self, reg: Reg) -> WebId {
        let mut web = reg.virtual_index() as WebId;
        while self.leaders[web as usize] != web {
            let further = self.leaders[self.leaders[web as usize] as usize];
            self.leaders[web as usize] = further;
            web = further;
        }
        web
    }

    fn coalesce(&mut self, program: &mut Program, function: &Function) {
        let mut sites = std::mem::take(&mut self.sites);
        // Edges get a head start, as what they join tells which operand a tie should take.
        let passing = |edge: u32| !function.edges[edge as usize].arguments.is_empty();
        let edges = program.arrivals.iter().filter(|arrival| passing(arrival.edge));
        sites.extend(edges.map(|arrival| (2.5 * arrival.frequency, Site::Edge(arrival.edge))));
        let mut start = 0;
        let home = |inst: &u32| program.homes[*inst as usize];
        for joins in program.joins.chunk_by(|a, b| home(a) == home(b)) {
            let end = start + joins.len() as u32;
            sites.push((program.frequency(joins[0]), Site::Insts(Span { start, end })));
            start = end;
        }
        sites.sort_by_key(|(frequency, _)| std::cmp::Reverse(frequency.to_bits()));

        for (_, site) in sites.drain(..) {
            match site {
                Site::Edge(edge) => {
                    let edge = &function.edges[edge as usize];
                    let params = &function.reg_pool[function.blocks[edge.target].params.range()];
                    let arguments = &function.reg_pool[edge.arguments.range()];
                    for (&param, &argument) in params.iter().zip(arguments) {
                        self.join(param, argument);
                    }
                }
                Site::Insts(joins) => {
                    for index in joins.range().rev() {
                        self.join_operands(program, program.joins[index] as usize);
                    }
                }
            }
        }
        self.sites = sites;
    }

    /// Joins the result of a copy or a tied instruction to its operand, or to the one it commutes
    /// with.
    fn join_operands(&mut self, program: &mut Program, index: usize) {
        let info = program.info(&program.insts[index]);
        let inst = &mut program.insts[index];
        let result = info.tie.map_or(0, usize::from);
        let [to, first] = [inst.regs[result], inst.regs[result + 1]];
        if inst.opcode == Opcode::COPY || result > 0 || !info.traits.contains(Traits::COMMUTATIVE) {
            self.join(to, first);
            return;
        }
        let second = inst.regs[2];
        let has_second =
            to.is_virtual() && second.is_virtual() && self.find(to) == self.find(second);
        if has_second || !self.join(to, first) && self.join(to, second) {
            inst.regs.swap(1, 2);
        }
    }

    /// Puts two registers in one web if they can be; says whether they are now.
    fn join(&mut self, a: Reg, b: Reg) -> bool {
        if !a.is_virtual() || !b.is_virtual() {
            return false;
        }
        let (mut large, mut small) = (self.find(a), self.find(b));
        if large == small {
            return true;
        }
        if self.get(large).segments.len() < self.get(small).segments.len() {
            (large, small) = (small, large);
        }
        let (kept, absorbed) = (*self.get(large), *self.get(small));
        if kept.is_constant
            || absorbed.is_constant
            || kept.class != absorbed.class
            || kept.segments.len() > MAX_SEGMENTS
            || overlap(self.segments(large), self.segments(small))
        {
            return false;
        }
        let segments = self.merge(kept.segments, absorbed.segments);
        let (size, is_root) = (kept.size.max(absorbed.size), kept.is_root || absorbed.is_root);
        self.webs[large as usize] = Web { segments, size, is_root, ..kept };
        self.webs[small as usize].segments = Span::default();
        self.leaders[small as usize] = large;
        true
    }

    /// The union of two lists of segments that do not overlap. It may take the place of `large`.
    fn merge(&mut self, mut large: Span, small: Span) -> Span {
        let pool = &mut self.segments;
        // Most joins are of a value and the one that takes over where it dies.
        if let ([a], [b]) = (&pool[large.range()], &pool[small.range()])
            && (a.to == b.from || b.to == a.from)
        {
            let both = Segment { from: a.from.min(b.from), to: a.to.max(b.to) };
            pool[large.start as usize] = both;
            return large;
        }
        if large.end as usize != pool.len() {
            let start = pool.len() as u32;
            pool.extend_from_within(large.range());
            large = Span { start, end: pool.len() as u32 };
        }
        let start = large.start as usize;
        for index in small.range() {
            let new = pool[index];
            let at = start + pool[start..].partition_point(|other| other.from < new.from);
            let touches_previous = at > start && pool[at - 1].to == new.from;
            let touches_next = pool.get(at).is_some_and(|next| next.from == new.to);
            match (touches_previous, touches_next) {
                (true, true) => pool[at - 1].to = pool.remove(at).to,
                (true, false) => pool[at - 1].to = new.to,
                (false, true) => pool[at].from = new.from,
                (false, false) => pool.insert(at, new),
            }
        }
        Span { start: large.start, end: pool.len() as u32 }
    }

    /// Sorts the mentions by web, given how many each has.
    #[inline(never)]
    fn gather_mentions(&mut self, program: &Program, function: &Function) {
        let total = counts_to_starts(self.webs.iter_mut().map(|web| &mut web.mentions));
        if self.mentions.len() < total {
            self.mentions.resize(total, Mention::default());
        }
        self.in_order.clear();
        self.param_positions.resize(self.webs.len(), 0);
        for (line, data) in program.blocks.iter().zip(function.blocks.values()) {
            for (position, param) in function.reg_pool[data.params.range()].iter().enumerate() {
                self.param_positions[param.virtual_index()] = position as u32;
            }
            for mention in &program.mentions[line.mentions.range()] {
                let id = self.leaders[mention.reg.virtual_index()];
                let web = &mut self.webs[id as usize];
                if web.weight == 0.0 {
                    self.in_order.push(id);
                }
                let on_edge = mention.usage.contains(Usage::ON_EDGE);
                web.weight += if on_edge { 0.125 * line.frequency } else { line.frequency };
                if on_edge && mention.usage.contains(Usage::READ) {
                    continue;
                }
                let end = web.mentions.end as usize;
                if !web.mentions.is_empty() && self.mentions[end - 1].inst == mention.inst {
                    self.mentions[end - 1].usage |= mention.usage;
                } else {
                    self.mentions[end] = *mention;
                    web.mentions.end += 1;
                }
            }
        }
    }
}

/// Turns spans whose ends are counts into empty spans with that much room; gives the total.
fn counts_to_starts<'a>(spans: impl Iterator<Item = &'a mut Span>) -> usize {
    let mut start = 0;
    for span in spans {
        let count = span.end;
        *span = Span { start, end: start };
        start += count;
    }
    start as usize
}

fn overlap(mut large: &[Segment], small: &[Segment]) -> bool {
    small.iter().any(|segment| {
        large = &large[large.partition_point(|other| other.to <= segment.from)..];
        large.first().is_some_and(|other| other.from < segment.to)
    })
}
