//! The addresses of thread-local variables, by the sequences of Drepper's "ELF Handling For
//! Thread-Local Storage", which linkers recognize and relax.

use sedge_codegen::abi::{Calls, RUNTIME_CALL};
use sedge_codegen::mir::{Anchor, Extra, Inst, Opcode, Reg};
use sedge_codegen::select::Moves;
use sedge_dag::module::TlsModel;
use sedge_dag::{Node, Op, Type, Value};

use crate::abi::SYSTEM_V;
use crate::reg::RAX;
use crate::select::{Address, Selector};
use crate::{Relocation, modifier, op};

impl Selector<'_> {
    pub(super) fn select_thread_local(&mut self, value: Value) {
        let symbol = self.graph[value].symbol();
        let model = self.cx.module.symbols[symbol].thread_local.unwrap_or(TlsModel::GeneralDynamic);
        let (result, anchor) = (self.result(value), Anchor::Symbol(symbol));
        let relocated = |base, relocation: Relocation| Address {
            relocation: relocation as u8,
            anchor,
            ..Address::at(base)
        };
        match model {
            TlsModel::GeneralDynamic => {
                self.call_tls_get_addr(op::TLS_GENERAL, relocated(Reg::NONE, Relocation::TlsGd));
                self.copy(Type::ADDRESS, result, RAX);
            }
            TlsModel::LocalDynamic => {
                self.call_tls_get_addr(op::TLS_LOCAL, relocated(Reg::NONE, Relocation::TlsLd));
                self.emit(self.address_taker(result, relocated(RAX, Relocation::DtpOff)));
            }
            TlsModel::InitialExec => {
                let thread = self.temporary(Type::ADDRESS);
                self.load_thread_pointer(thread);
                let offset = relocated(Reg::NONE, Relocation::GotTpOff);
                self.emit_at(op::ADD, 8, &[result, thread, Reg::MEMORY], offset);
            }
            TlsModel::LocalExec => {
                let thread = self.temporary(Type::ADDRESS);
                self.load_thread_pointer(thread);
                self.emit(self.address_taker(result, relocated(thread, Relocation::TpOff)));
            }
        }
    }

    /// The address of `access` as an offset in `fs`, if that is fixed when the program is linked.
    #[inline]
    pub(crate) fn thread_local_address(&self, access: &Node) -> Option<Address> {
        let (mut base, mut offset) = (&self.graph[access.operand(0)], None);
        if base.op == Op::Add {
            (base, offset) = (&self.graph[base.operand(0)], Some(base.operand(1)));
        }
        if base.op != Op::ThreadLocal
            || access.access().space() != 0
            || self.cx.module.symbols[base.symbol()].thread_local != Some(TlsModel::LocalExec)
        {
            return None;
        }
        let offset = offset.map_or(Some(0), |offset| self.graph.constant(offset))?;
        Some(Address {
            modifiers: modifier::FS,
            relocation: Relocation::TpOff as u8,
            displacement: u16::try_from(offset).ok()?.into(),
            ..Address::anchored(Anchor::Symbol(base.symbol()))
        })
    }

    fn call_tls_get_addr(&mut self, sequence: Opcode, argument: Address) {
        let defs = self.clobbers(SYSTEM_V.callee_saved);
        let extra = self.cx.mir.new_extra(Extra { defs, detail: RUNTIME_CALL, ..Extra::default() });
        self.emit(argument.apply(Inst { extra, ..Inst::new(sequence, 8, &[]) }));
    }

    /// The first word of the thread's control block holds its own address.
    pub(super) fn load_thread_pointer(&mut self, to: Reg) {
        self.emit(Inst { modifiers: modifier::FS, ..Inst::new(op::LOAD, 8, &[to, Reg::MEMORY]) });
    }
}
