//! A body as text for people to read: like LLVM's, but with numbers for names, and no attributes.

use super::{Body, Constant, InstId, Module, Op, Type, TypeId, Value, ValueKind};

impl Body {
    /// The lines, each with one more than the number of its instruction, or zero.
    pub(crate) fn listing(&self, module: &Module<'_>) -> Vec<(u32, String)> {
        let params = (0..).zip(&self.params);
        let params = params.map(|(at, &ty)| format!("{} %arg{at}", module.types.display(ty)));
        let mut lines = vec![(0, format!("({})", params.collect::<Vec<_>>().join(", ")))];
        for block in self.blocks() {
            lines.push((0, format!("label{}:", block.as_u32())));
            let line = |inst: InstId| (inst.as_u32() + 1, self.line(module, inst));
            lines.extend(self.block_insts(block).map(line));
        }
        lines
    }

    fn line(&self, module: &Module<'_>, id: InstId) -> String {
        let (op, ty) = (&self[id].op, self[id].ty);
        let mut parts = Vec::new();
        self.for_each_operand(op, |value| parts.push(self.operand_text(module, value)));
        self.for_each_successor(op, |block| parts.push(format!("label{}", block.as_u32())));
        if let &Op::Phi(incoming) = op {
            for (part, entry) in parts.iter_mut().zip(&self[incoming]) {
                *part = format!("[{part}, label{}]", entry.block.as_u32());
            }
        }
        let (name, parts) = (name(module, op), parts.join(", "));
        match ty {
            TypeId::VOID => format!("    {name} {parts}"),
            _ => format!("    %{}: {} = {name} {parts}", id.as_u32(), module.types.display(ty)),
        }
    }

    fn operand_text(&self, module: &Module<'_>, value: Value) -> String {
        match (value.kind(), self.constant(module, value)) {
            (ValueKind::Inst(inst), _) => format!("%{}", inst.as_u32()),
            (ValueKind::Argument(position), _) => format!("%arg{position}"),
            (ValueKind::Global(global), _) => format!("@{}", module[global].display_name()),
            (_, Some(Constant::Int(bits))) => match module[self.type_of(module, value)] {
                Type::Int(width @ 2..) => {
                    ((bits as i64) << (64 - width) >> (64 - width)).to_string()
                }
                _ => bits.to_string(),
            },
            (_, Some(Constant::Float(bits))) => format!("{bits:#x}"),
            (_, Some(Constant::Zero)) => "0".into(),
            (_, Some(Constant::Undef)) => "undef".into(),
            (_, Some(Constant::Poison)) => "poison".into(),
            (_, Some(Constant::InlineAsm(asm))) => {
                format!("asm \"{}\"", asm.template.escape_ascii())
            }
            (_, Some(_)) => "(constant)".into(),
            (_, None) => "(metadata)".into(),
        }
    }
}

fn name(module: &Module<'_>, op: &Op) -> String {
    match *op {
        Op::Binary { op, .. } => op.keyword().into(),
        Op::Cast { op, .. } => op.keyword().into(),
        Op::ICmp { predicate, .. } => format!("icmp {}", predicate.keyword()),
        Op::FCmp { predicate, .. } => format!("fcmp {}", predicate.keyword()),
        Op::AtomicRmw { op, .. } => format!("atomicrmw {}", op.keyword()),
        Op::Alloca { allocated, .. } => format!("alloca {},", module.types.display(allocated)),
        Op::GetElementPtr { source, .. } => {
            format!("getelementptr {},", module.types.display(source))
        }
        Op::CondBr { .. } => "br".into(),
        // The others are named as LLVM spells them.
        _ => format!("{op:?}")
            .chars()
            .take_while(char::is_ascii_alphabetic)
            .collect::<String>()
            .to_lowercase(),
    }
}
