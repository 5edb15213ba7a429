//! A readable dump of machine IR, at any stage.

use std::fmt::{self, Formatter};

use super::{Anchor, Block, Function, Inst, Machine, Reg, Role};

struct Dump<'a> {
    function: &'a Function,
    machine: &'a dyn Machine,
}

impl Function {
    /// The function as text; its blocks are in layout order once there is one.
    pub fn display<'a>(&'a self, machine: &'a dyn Machine) -> impl fmt::Display + 'a {
        Dump { function: self, machine }
    }
}

impl fmt::Display for Dump<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let function = self.function;
        for (slot, data) in &function.slots {
            writeln!(f, "  {slot}: {} bytes, align {}", data.size, data.align)?;
        }
        for (index, reg) in function.virtual_regs.iter().enumerate() {
            if let Some(constant) = reg.constant {
                let mut maker = function.constants[constant as usize];
                maker.regs[0] = Reg::new_virtual(index);
                f.write_str("  constant ")?;
                self.inst(f, &maker)?;
                writeln!(f)?;
            }
        }
        if function.layout.is_empty() {
            function.blocks.keys().try_for_each(|block| self.block(f, block))
        } else {
            function.layout.iter().try_for_each(|&block| self.block(f, block))
        }
    }
}

impl Dump<'_> {
    fn name(&self, reg: Reg) -> String {
        if reg.is_physical() { self.machine.register_name(reg).into() } else { format!("{reg:?}") }
    }

    fn list(&self, regs: impl IntoIterator<Item = Reg>) -> String {
        regs.into_iter().map(|reg| self.name(reg)).collect::<Vec<_>>().join(", ")
    }

    fn block(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let (function, data) = (self.function, &self.function.blocks[block]);
        let passed = |span: super::Span| match &function.reg_pool[span.range()] {
            [] => String::new(),
            regs => format!("({})", self.list(regs.iter().copied())),
        };
        write!(f, "{block}{}:  ; runs {:.3}", passed(data.params), data.frequency)?;
        for inst in function.block_insts(block) {
            f.write_str("\n    ")?;
            self.inst(f, inst)?;
            sedge_dag::trace::mark(f, inst.location)?;
        }
        for (index, edge) in function.edges_from(block).iter().enumerate() {
            let lead = if index == 0 { " ->" } else { "," };
            write!(f, "{lead} {}{}", edge.target, passed(edge.arguments))?;
        }
        writeln!(f)
    }

    fn inst(&self, f: &mut Formatter<'_>, inst: &Inst) -> fmt::Result {
        let info = &self.machine.inst_infos()[inst.opcode.index()];
        let operands = |written: bool| {
            let named = inst.regs[..4].iter().zip(info.roles).filter(|(reg, _)| **reg != Reg::NONE);
            self.list(
                named.filter(|(_, role)| (*role != Role::Use) == written).map(|(&reg, _)| reg),
            )
        };
        let (results, sources) = (operands(true), operands(false));
        write!(f, "{results}{}{}", if results.is_empty() { "" } else { " = " }, info.name)?;
        if inst.width != 0 {
            write!(f, ".{}", 8 * u32::from(inst.width))?;
        }
        if inst.condition != 0 {
            write!(f, " cc{}", inst.condition)?;
        }
        if !sources.is_empty() {
            write!(f, " {sources}")?;
        }
        self.address(f, inst)?;
        if inst.immediate != 0 {
            write!(f, " #{}", inst.immediate)?;
        }
        if let Some(extra) = self.function.extra(inst) {
            let listed = self.function.extra_operands[extra.operands.range()].iter();
            write!(f, " with {}", self.list(listed.map(|o| o.reg).chain(extra.uses.iter())))?;
            if let Some(index) = self.function.safepoint_index(inst) {
                let runtime = &self.function.runtime;
                let safepoint = &runtime.safepoints[index];
                write!(f, " ; safepoint {}", safepoint.site.tag)?;
                for position in safepoint.recorded.range().chain(safepoint.roots.range()) {
                    write!(f, " {:?}", runtime.reported[position].at)?;
                }
            }
        }
        Ok(())
    }

    fn address(&self, f: &mut Formatter<'_>, inst: &Inst) -> fmt::Result {
        let [.., base, index] = inst.regs;
        let terms = [
            (inst.anchor != Anchor::None).then(|| format!("{:?}", inst.anchor)),
            (base != Reg::NONE).then(|| self.name(base)),
            (index != Reg::NONE).then(|| format!("{}*{}", self.name(index), 1 << inst.scale)),
            (inst.displacement != 0).then(|| inst.displacement.to_string()),
        ];
        let terms: Vec<String> = terms.into_iter().flatten().collect();
        if terms.is_empty() { Ok(()) } else { write!(f, " [{}]", terms.join(" + ")) }
    }
}
