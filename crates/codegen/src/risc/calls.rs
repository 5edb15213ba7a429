//! Calls, returns and canaries.

use sedge_dag::module::{Definition, Signing};
use sedge_dag::{Convention, Error, Op, Result, Signature, Symbol, Type, Value};

use super::{Isa, Selects, Values};
use crate::abi::convention::Rules;
use crate::abi::{Abi, Builtin, Calls, RUNTIME_CALL};
use crate::mir::{Anchor, Extra, Inst, Reg, RegSet};
use crate::select::{Address, Moves, Selector, incoming};

impl<'a, S: Selects<'a>> Abi<'a> for S {
    type Dialect = S::Isa;

    #[inline]
    fn rules(&self, convention: Convention) -> &'static Rules<'static> {
        self.target().rules(&self.module.options, convention).unwrap_or(&Rules::BARE)
    }

    #[inline]
    fn check_signature(&self, _: Option<Symbol>, signature: &Signature) -> Result<()> {
        let convention = signature.convention;
        if matches!(convention, Convention::C | Convention::Fast | Convention::Client(_)) {
            return Ok(());
        }
        let rules = self.target().rules(&self.module.options, convention);
        let what = match rules {
            None => "",
            // The signature depends on the stack pointer, which is then another at the exit.
            Some(rules) if rules.callee_pops && self.info().signing != Signing::Never => {
                " with a signed return address"
            }
            Some(_)
                if convention == Convention::Ghc
                    && signature.params.iter().any(|it| !it.ty.is_int()) =>
            {
                " with floats or vectors"
            }
            Some(_) => return Ok(()),
        };
        Err(Error::Unsupported(format!(
            "the calling convention `{convention:?}`{what} on this target"
        )))
    }

    fn survey_own(&mut self, value: Value) -> Result<RegSet> {
        self.mir.frame.spans_function |=
            Builtin::of(&self.graph[value]) == Some(Builtin::UnwindInit);
        Ok(RegSet::EMPTY)
    }

    #[inline]
    fn direct_call(&self, callee: Value) -> Option<Inst> {
        let node = &self.graph[callee];
        let anchor = match node.op {
            Op::Runtime if !self.module.options.bind_runtime_eagerly => {
                Anchor::Runtime(node.detail)
            }
            Op::Symbol if node.bits() == 0 => {
                let data = &self.module.symbols[node.symbol()];
                let is_data = matches!(data.definition, Definition::Variable { .. });
                (!is_data && (data.is_local || !data.bind_eagerly))
                    .then_some(Anchor::Symbol(node.symbol()))?
            }
            _ => return None,
        };
        Some(Inst::new(S::Isa::COMMON.call, 8, &[]).with_anchor(anchor))
    }

    fn return_inst(&self) -> Result<Inst> {
        Ok(Inst::new(S::Isa::COMMON.ret, 8, &[]).with_immediate(self.abi.own.popped_bytes.into()))
    }

    fn lower_stack(&mut self, bytes: i32) {
        let stack = Self::PLATFORM.stack_pointer;
        self.emit(
            Inst::new(S::Isa::COMMON.add_imm, 8, &[stack, stack]).with_immediate((-bytes).into()),
        );
    }

    fn reveal_return_address(&mut self, result: Reg, kept: Reg) {
        self.strip_signature(result, kept);
    }

    fn load_guard(&mut self) -> Reg {
        let (guard, value) = (&self.module.options.stack_guard, self.temporary(Type::I64));
        let address = if guard.register.is_empty() {
            let anchor =
                guard.symbol.map_or_else(|| self.mir.runtime("__stack_chk_guard"), Anchor::Symbol);
            Address::at(self.anchor_reg(anchor))
        } else {
            Address::at(self.guard_base(&guard.register)).offset(guard.offset.unwrap_or(0))
        };
        self.load_from(Type::I64, value, address);
        value
    }

    fn compare_canary(&mut self, guard: Reg, canary: Address) {
        let (kept, failure) = (self.temporary(Type::I64), self.mir.runtime("__stack_chk_fail"));
        self.load_from(Type::I64, kept, canary);
        self.emit(Inst::new(S::Isa::COMMON.check_canary, 8, &[guard, kept]).with_anchor(failure));
    }

    fn prepare_unnamed(&mut self) {
        self.make_register_save_area();
    }

    fn save_unnamed_registers(&mut self) {
        self.fill_register_save_area();
    }

    fn select_va_start(&mut self, list: Address) {
        self.start_list(list);
    }
}

/// Calls a routine under C's convention, whose `arguments` are in their registers.
pub fn call_runtime<'a, S: Selects<'a>>(selector: &mut S, name: &'static str, arguments: &[Reg]) {
    let (uses, defs) =
        (RegSet::of(arguments), selector.clobbers(selector.rules(Convention::C).callee_saved));
    let extra =
        selector.mir.new_extra(Extra { uses, defs, detail: RUNTIME_CALL, ..Extra::default() });
    let anchor = selector.mir.runtime(name);
    selector.emit(Inst { extra, anchor, ..Inst::new(S::Isa::COMMON.call, 8, &[]) });
}

/// The intrinsic with this LLVM name, if it is a [`Builtin`] that shared code selects.
pub fn builtin_named(name: &[u8]) -> Option<sedge_dag::Intrinsic> {
    let known = [Builtin::UnwindInit, Builtin::CallerStack, Builtin::StackGuard];
    Builtin::named(name).filter(|_| known.iter().any(|it| name.ends_with(it.name().as_bytes())))
}

/// Selects one of those.
pub(super) fn select_builtin<'a, S: Selects<'a>>(
    selector: &mut S,
    builtin: Builtin,
    value: Value,
) -> Result<()> {
    builtin.check_types(selector.graph, value)?;
    if builtin == Builtin::UnwindInit {
        let defs = selector.mir.callee_saved - selector.mir.reserved;
        let extra =
            selector.mir.new_extra(Extra { defs, detail: RUNTIME_CALL, ..Extra::default() });
        selector.emit(Inst { extra, ..Inst::new(S::Isa::COMMON.clobber, 0, &[]) });
        return Ok(());
    }
    let source = if builtin == Builtin::StackGuard {
        selector.load_guard()
    } else {
        let offset = selector.graph.constant(selector.graph[value].operand(0));
        let offset =
            offset.ok_or_else(|| Error::Unsupported("`llvm.eh.dwarf.cfa` of a variable".into()))?;
        selector.take_address(incoming(Type::I32.sign_extend(offset)))
    };
    let result = selector.result(value);
    selector.copy(Type::I64, result, source);
    Ok(())
}
