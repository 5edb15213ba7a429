//! What is particular to x86-64 in calls, entries and exits; [`sedge_codegen::abi`] does the rest.

pub(crate) mod conventions;
mod variadic;

pub(crate) use conventions::{PLATFORM, RETURN_ADDRESS_BYTES, SYSTEM_V};
use sedge_codegen::abi::convention::Rules;
use sedge_codegen::abi::{Abi, Builtin, Contract};
use sedge_codegen::mir::{Anchor, Inst, Reg, RegSet};
use sedge_dag::module::{CodeModel, Definition, Linkage};
use sedge_dag::{Call, Convention, Error, Op, Result, Signature, Symbol, Type, Value};
pub use variadic::{expand_va_arg, va_list_size};

use crate::frame::adjust;
use crate::reg::{RAX, RBX, RSP};
use crate::select::{Address, Moves, Selector};
use crate::{Features, Relocation, modifier, op};

/// Where the C library keeps the canary's value in the thread's control block.
const GUARD_OFFSET: i32 = 0x28;

impl<'a> Abi<'a> for Selector<'a> {
    type Dialect = crate::special::Constraints;

    #[inline]
    fn rules(&self, convention: Convention) -> &'static Rules<'static> {
        conventions::rules(convention)
    }

    /// Code from another compiler could expect a vector in `zmm`, where halves are passed.
    fn check_signature(&self, function: Option<Symbol>, signature: &Signature) -> Result<()> {
        if !self.target.has(Features::AVX512F) {
            return Ok(());
        }
        let linkage = function.map(|function| self.cx.module.symbols[function].linkage);
        let mut passed = signature.params.iter().chain(&signature.results);
        if !matches!(linkage, Some(Linkage::Internal | Linkage::Private))
            && passed.any(|value| value.whole.is_vector() && value.whole.bytes() > 32)
        {
            return Err(Error::Unsupported("passing a vector in a `zmm` register".into()));
        }
        Ok(())
    }

    #[inline]
    fn contract(&self, signature: &Signature) -> Result<Contract> {
        conventions::contract(&self.cx.module.runtime, signature)
    }

    fn survey_own(&mut self, value: Value) -> Result<RegSet> {
        let node = &self.graph[value];
        match Builtin::of(node) {
            Some(builtin) => Ok(self.survey_builtin(builtin)),
            None if (node.op, node.ty) != (Op::CompareExchange, Type::NONE) => Ok(RegSet::EMPTY),
            None if self.cx.mir.reserved.contains(RBX) => {
                Err(Error::Unsupported("a 16-byte atomic while `rbx` is pinned".into()))
            }
            None => Ok(RegSet::of(&[RBX])),
        }
    }

    fn direct_call(&self, callee: Value) -> Option<Inst> {
        let (node, module) = (&self.graph[callee], self.cx.module);
        let (anchor, is_local, bind_eagerly) = match node.op {
            _ if module.options.code_model == CodeModel::Large => return None,
            Op::Runtime => {
                (Anchor::Runtime(node.detail), false, module.options.bind_runtime_eagerly)
            }
            Op::Symbol if node.bits() == 0 => {
                let symbol = &module.symbols[node.symbol()];
                let is_resolved_late = matches!(symbol.definition, Definition::Indirect { .. });
                if symbol.is_far && !symbol.is_function {
                    return None;
                }
                (
                    Anchor::Symbol(node.symbol()),
                    symbol.is_local && !is_resolved_late,
                    symbol.bind_eagerly,
                )
            }
            _ => return None,
        };
        let (inst, relocation) = match (is_local, bind_eagerly) {
            (true, _) => (Inst::new(op::CALL, 8, &[]), Relocation::Direct),
            (false, false) => (Inst::new(op::CALL, 8, &[]), Relocation::Plt),
            (false, true) => {
                (Inst::new(op::CALL_INDIRECT, 8, &[Reg::MEMORY]), Relocation::GotPcRel)
            }
        };
        Some(Inst { anchor, relocation: relocation as u8, ..inst })
    }

    fn indirect_call(&mut self, callee: Value) -> Inst {
        // Passing the arguments writes no memory that the program can see.
        if self.cx.can_fold_load(callee) {
            self.address_of(&self.graph[callee]).apply(Inst::new(
                op::CALL_INDIRECT,
                8,
                &[Reg::MEMORY],
            ))
        } else {
            Inst::new(op::CALL_INDIRECT, 8, &[self.reg(callee)])
        }
    }

    fn return_inst(&self) -> Result<Inst> {
        Ok(match u16::try_from(self.abi.own.popped_bytes) {
            Ok(bytes) if self.graph.signature.convention == Convention::Interrupt => {
                Inst::new(op::IRET, 0, &[]).with_immediate(bytes.into())
            }
            Ok(0) => Inst::new(op::RET, 0, &[]),
            Ok(bytes) => Inst::new(op::RET_IMM, 0, &[]).with_immediate(bytes.into()),
            Err(_) => {
                return Err(Error::Unsupported("popping 64 KiB or more of arguments".to_owned()));
            }
        })
    }

    fn lower_stack(&mut self, bytes: i32) {
        self.emit(adjust(op::SUB_IMM, RSP, bytes.into()));
    }

    fn note_moved_return(&mut self) {
        self.emit_plain(op::MOVED_RETURN, &[]);
    }

    fn load_guard(&mut self) -> Reg {
        let options = &self.cx.module.options;
        let address = if options.stack_guard.is_global {
            let anchor = self.cx.mir.runtime("__stack_chk_guard");
            Address::at(self.anchor_reg(anchor))
        } else {
            let modifiers = match &*options.stack_guard.register {
                b"gs" => modifier::GS,
                b"" if options.code_model == CodeModel::Kernel => modifier::GS,
                _ => modifier::FS,
            };
            let displacement = options.stack_guard.offset.unwrap_or(GUARD_OFFSET);
            let within = match options.stack_guard.symbol {
                Some(symbol) => Address::at(self.anchor_reg(Anchor::Symbol(symbol))),
                None => Address::default().offset(displacement),
            };
            Address { modifiers, ..within }
        };
        let guard = self.temporary(Type::I64);
        self.load_from(Type::I64, guard, address);
        guard
    }

    /// The epilogue looks at the flags.
    fn compare_canary(&mut self, guard: Reg, canary: Address) {
        self.emit_at(op::CMP, 8, &[guard, Reg::MEMORY], canary);
    }

    /// Tells a variadic callee, in `al`, how many vector registers hold arguments.
    fn announce_unnamed(&mut self, call: &Call, contract: &Contract) -> RegSet {
        if call.signature.named_params.is_none()
            || self.rules(call.signature.convention).is_positional
            || contract.arguments.registers.contains(RAX)
        {
            return RegSet::EMPTY;
        }
        self.emit(match contract.arguments.vectors_used {
            0 => Inst::new(op::ZERO, 4, &[RAX]),
            count => Inst::new(op::MOV_IMM, 4, &[RAX]).with_immediate(count as i64),
        });
        RegSet::of(&[RAX])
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
