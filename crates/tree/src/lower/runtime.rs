//! What a module says of its runtime: its collector, registers, conventions and trap stack.
//!
//! Names become the target's registers here. Whether the target can use them so is for
//! [`check_runtime`](sedge_dag::TargetInfo::check_runtime) to say.

use sedge_dag as dag;
use sedge_dag::module::{self, Definition, Linkage, SymbolData, TlsModel};
use sedge_dag::runtime::{ChainHead, ClientConvention, DEFAULT_TRAP_STACK, HandlerChain, Register};

use super::{Settings, Unit};
use crate::error::{Origin, Result};
use crate::{TrapHead, TrapStack, Type};

impl Unit<'_> {
    pub(super) fn describe_runtime(
        &self,
        settings: &Settings<'_>,
        module: &mut dag::Module,
    ) -> Result<()> {
        let trees = self.module;
        let registers = |names: &[String]| -> Result<Vec<Register>> {
            names.iter().map(|name| self.register(name, settings)).collect()
        };
        let mut signatures = trees.items.iter().filter_map(|item| trees.signature(item.symbol));
        module.runtime.has_managed_pointers =
            self.functions.iter().any(|(_, function)| function.contents.collector)
                || signatures.any(|signature| signature.types().any(Type::is_pointer));
        module.runtime.pinned = registers(&trees.pinned)?;
        for (_, rules) in &trees.conventions {
            module.runtime.conventions.push(ClientConvention {
                arguments: registers(&rules.arguments)?,
                results: registers(&rules.results)?,
                preserved: registers(&rules.preserved)?,
                stack_align: rules.stack_align,
                callee_pops: rules.callee_pops,
                keeps_roots: rules.keeps_roots,
            });
        }
        let has_traps = self.functions.iter().any(|(_, function)| function.contents.traps);
        module.runtime.handlers = match &trees.trap_stack {
            Some(stack) => Some(self.declared_chain(stack, settings, &module.runtime.pinned)?),
            None if has_traps => Some(self.default_chain(settings, module)?),
            None => None,
        };
        Ok(())
    }

    fn declared_chain(
        &self,
        stack: &TrapStack,
        settings: &Settings<'_>,
        pinned: &[Register],
    ) -> Result<HandlerChain> {
        Ok(HandlerChain {
            head: match stack.head {
                TrapHead::In(register) => ChainHead::In(pinned[register.0 as usize]),
                TrapHead::At(register, offset) => {
                    ChainHead::At(pinned[register.0 as usize], offset)
                }
                TrapHead::Global(symbol, offset) => ChainHead::Global(symbol.lowered(), offset),
            },
            record_size: stack.size,
            link_offset: stack.link,
            code_offset: stack.code,
            exception: self.register(&stack.exception, settings)?,
        })
    }

    /// The chain of a module that declares none. This gives `module` the word that heads it.
    fn default_chain(
        &self,
        settings: &Settings<'_>,
        module: &mut dag::Module,
    ) -> Result<HandlerChain> {
        if self.module.names.iter().any(|name| &**name == DEFAULT_TRAP_STACK) {
            let message = format_args!("the name `{DEFAULT_TRAP_STACK}` is taken");
            return self.module.fail(Origin::Unknown, message);
        }
        let head = ChainHead::Global(module.symbols.push(default_trap_stack(settings)), 0);
        let exception = self.register(settings.exception_register, settings)?;
        Ok(HandlerChain { head, record_size: 16, link_offset: 0, code_offset: 8, exception })
    }

    fn register(&self, name: &str, settings: &Settings<'_>) -> Result<Register> {
        let Some(register) = settings.target.register(name) else {
            let message = format_args!("the target has no register `{name}`");
            return self.module.fail(Origin::Unknown, message);
        };
        Ok(register)
    }
}

fn default_trap_stack(settings: &Settings<'_>) -> SymbolData {
    let name = DEFAULT_TRAP_STACK.as_bytes().into();
    let word = SymbolData {
        name,
        thread_local: Some(TlsModel::InitialExec),
        align: 8,
        ..SymbolData::default()
    };
    if settings.imports_trap_stack {
        return word;
    }
    let contents = module::Data { size: 8, ..module::Data::default() };
    SymbolData {
        linkage: Linkage::Weak,
        definition: Definition::Variable { contents, is_constant: false },
        ..word
    }
}
