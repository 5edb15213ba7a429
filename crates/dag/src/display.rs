//! A graph as text, for people to read. Placeless nodes are written where they are used.

use std::fmt::{self, Display, Formatter, Write};

use crate::{Access, Block, Edge, Graph, Module, Node, Op, Ordering, Symbol, Type, Value};

impl Graph {
    /// The whole graph as text.
    pub fn display<'a>(&'a self, module: &'a Module) -> impl Display + 'a {
        fmt::from_fn(move |f| Printer { graph: self, module }.graph(f))
    }

    /// One node as text, as in `v7: i32 = add.nsw v3, 1`.
    pub fn display_node<'a>(&'a self, module: &'a Module, value: Value) -> impl Display + 'a {
        fmt::from_fn(move |f| Printer { graph: self, module }.node(f, value))
    }
}

#[derive(Clone, Copy)]
struct Printer<'a> {
    graph: &'a Graph,
    module: &'a Module,
}

/// Writes `items` with commas between them.
fn list<T>(
    f: &mut Formatter,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Formatter, T) -> fmt::Result,
) -> fmt::Result {
    for (index, item) in items.into_iter().enumerate() {
        f.write_str(if index == 0 { "" } else { ", " })?;
        write(f, item)?;
    }
    Ok(())
}

fn lowercase(item: impl fmt::Debug) -> String {
    format!("{item:?}").to_lowercase()
}

impl Printer<'_> {
    fn graph(self, f: &mut Formatter) -> fmt::Result {
        for (slot, data) in &self.graph.slots {
            writeln!(f, "{slot}: {} bytes, align {}", data.size, data.align)?;
        }
        self.graph.blocks.keys().try_for_each(|block| self.block(f, block))
    }

    fn block(self, f: &mut Formatter, block: Block) -> fmt::Result {
        let data = &self.graph.blocks[block];
        write!(f, "{block}")?;
        if data.param_count > 0 {
            f.write_char('(')?;
            list(f, self.graph.params(block), |f, v| write!(f, "{v}: {}", self.graph.ty(v)))?;
            f.write_char(')')?;
        }
        if let Some(label) = data.label.expand() {
            f.write_char(' ')?;
            self.symbol(f, label)?;
        }
        f.write_char(':')?;
        for value in self.graph.block_values(block).skip(data.param_count as usize) {
            f.write_str("\n    ")?;
            self.node(f, value)?;
            crate::trace::mark(f, self.graph.location(value))?;
        }
        let edges = self.graph.edges_from(block);
        if !edges.is_empty() {
            let total: f32 = edges.iter().map(|edge| edge.weight).sum();
            f.write_str(" -> ")?;
            list(f, edges, |f, edge| {
                self.edge(f, edge, if edges.len() > 1 { total } else { 0.0 })
            })?;
        }
        f.write_char('\n')
    }

    fn edge(self, f: &mut Formatter, edge: &Edge, total_weight: f32) -> fmt::Result {
        write!(f, "{}", edge.target)?;
        if !edge.arguments.is_empty() {
            f.write_char('(')?;
            self.values(f, self.graph.arguments(edge))?;
            f.write_char(')')?;
        }
        if total_weight > 0.0 {
            write!(f, " {:.0}%", 100.0 * edge.weight / total_weight)?;
        }
        Ok(())
    }

    fn node(self, f: &mut Formatter, value: Value) -> fmt::Result {
        let node = &self.graph[value];
        if node.ty != Type::NONE {
            write!(f, "{value}: {} = ", node.ty)?;
        } else if node.op.has_projections() {
            write!(f, "{value} = ")?;
        }
        if self.graph.home(value).is_none() {
            return self.value(f, value);
        }
        f.write_str(node.op.name())?;
        match node.op {
            Op::Icmp => write!(f, ".{}", lowercase(node.int_condition()))?,
            Op::Fcmp => write!(f, ".{}", lowercase(node.float_condition()))?,
            Op::Reduce => write!(f, ".{}", Op::ALL[node.detail as usize].name())?,
            Op::AtomicRmw => write!(f, ".{}", lowercase(node.access().rmw_op()))?,
            Op::Check => write!(f, ".{}", node.exception().name())?,
            Op::Target | Op::Intrinsic => write!(f, ".{}", node.detail)?,
            _ => {}
        }
        for (name, _) in node.flags.iter_names() {
            write!(f, ".{}", name.to_lowercase())?;
        }
        if !self.graph.operands(value).is_empty() {
            f.write_char(' ')?;
            self.values(f, self.graph.operands(value))?;
        }
        self.detail(f, node)
    }

    fn detail(self, f: &mut Formatter, node: &Node) -> fmt::Result {
        match node.op {
            Op::Argument
            | Op::Param
            | Op::Project
            | Op::Prefetch
            | Op::ReadPinned
            | Op::WritePinned
            | Op::HandlerRecord
            | Op::FrameAddress
            | Op::ReturnAddress => write!(f, " #{}", node.detail),
            Op::Call | Op::Invoke => match self.graph.calls.get(node.detail as usize) {
                Some(call) if call.is_raise => f.write_str(" [raise]"),
                Some(call) if let Some(at) = call.safepoint => write!(f, " [safepoint {}]", at.tag),
                _ => Ok(()),
            },
            Op::DynamicAlloca => write!(f, " [align {}]", node.detail),
            Op::LifetimeStart | Op::LifetimeEnd => write!(f, " {}", node.slot()),
            Op::ThreadLocal => f.write_char(' ').and_then(|()| self.symbol(f, node.symbol())),
            Op::Shuffle => write!(f, " {:?}", self.graph.shuffle_mask(node)),
            Op::InlineAsm | Op::AsmGoto => {
                let asm = &self.graph.inline_asms[node.detail as usize];
                let (template, constraints) = (&asm.template, &asm.constraints);
                write!(f, " \"{}\" \"{}\"", template.escape_ascii(), constraints.escape_ascii())
            }
            Op::Switch | Op::JumpTable => {
                f.write_str(" [")?;
                list(f, self.graph.cases(node), |f, case| {
                    write!(f, "{}: edge {}", case.value, case.edge)
                })?;
                f.write_char(']')
            }
            op if op.has_access() => access(f, node.access()),
            _ => Ok(()),
        }
    }

    fn values(self, f: &mut Formatter, values: &[Value]) -> fmt::Result {
        list(f, values, |f, &value| self.value(f, value))
    }

    fn value(self, f: &mut Formatter, value: Value) -> fmt::Result {
        let node = &self.graph[value];
        let offset = |f: &mut Formatter| match node.bits() as i64 {
            0 => Ok(()),
            offset => write!(f, "{offset:+}"),
        };
        match node.op {
            _ if self.graph.home(value).is_some() => write!(f, "{value}"),
            Op::Const if node.ty == Type::I1 => write!(f, "{}", node.bits() != 0),
            Op::Const => match node.ty.sign_extend(node.bits()) {
                small @ -0xffff..=0xffff => write!(f, "{small}"),
                _ => write!(f, "{:#x}", node.bits()),
            },
            Op::WideConst => {
                let mut words = self.graph.wide_constant(node).iter().rev();
                write!(f, "{:#x}", words.next().unwrap_or(&0))?;
                words.try_for_each(|word| write!(f, "_{word:016x}"))
            }
            Op::FloatConst => match node.ty {
                Type::F32 => write!(f, "{:?}", f32::from_bits(node.bits() as u32)),
                Type::F64 => write!(f, "{:?}", f64::from_bits(node.bits())),
                ty => write!(f, "{ty}({:#x})", node.float_bits()),
            },
            Op::Symbol => self.symbol(f, node.symbol()).and_then(|()| offset(f)),
            Op::Runtime => write!(f, "@{}", self.graph.runtime_names[node.detail as usize]),
            Op::Slot => write!(f, "{}", node.slot()).and_then(|()| offset(f)),
            Op::Splat | Op::BuildVector => {
                f.write_char('<')?;
                self.values(f, self.graph.operands(value))?;
                f.write_str(if node.op == Op::Splat { ", …>" } else { ">" })
            }
            op => f.write_str(op.name()),
        }
    }

    fn symbol(self, f: &mut Formatter, symbol: Symbol) -> fmt::Result {
        match self.module.symbols.get(symbol) {
            Some(data) if !data.name.is_empty() => write!(f, "@{}", data.name.escape_ascii()),
            _ => write!(f, "@{symbol}"),
        }
    }
}

fn access(f: &mut Formatter, access: Access) -> fmt::Result {
    write!(f, " [align {}", access.align())?;
    if access.ordering() != Ordering::NotAtomic {
        write!(f, ", {}", lowercase(access.ordering()))?;
    }
    for (name, number) in [("space", access.space().into()), ("class", access.alias_class())] {
        if number != 0 {
            write!(f, ", {name} {number}")?;
        }
    }
    let marks = [
        ("volatile", access.is_volatile()),
        ("invariant", access.is_invariant()),
        ("non-temporal", access.is_non_temporal()),
        ("single thread", access.is_single_thread()),
        ("no call", access.forbids_call()),
    ];
    for (name, _) in marks.iter().filter(|(_, is_set)| *is_set) {
        write!(f, ", {name}")?;
    }
    f.write_char(']')
}
