//! The calls that profilers want on the way into and out of a function, once inlining is over.

use sedge_dag::{Node, Op, Result, Type, Value};

use super::function::Lowering;
use super::unsupported;
use crate::ir::{self, FunctionFlags, InstId};

/// A routine that is told of entries or exits.
#[derive(Clone, Copy)]
pub(super) struct Hook {
    name: &'static str,
    takes: Takes,
}

/// The arguments of a hook.
#[derive(Clone, Copy)]
enum Takes {
    Nothing,
    /// The function's return address.
    Caller,
    /// The function's own address, and then that.
    FunctionAndCaller,
}

const HOOKS: [Hook; 7] = [
    Hook { name: "mcount", takes: Takes::Nothing },
    Hook { name: ".mcount", takes: Takes::Nothing },
    // The name that the targets with a link register use, where a hook cannot find its way up.
    Hook { name: "_mcount", takes: Takes::Caller },
    Hook { name: "__mcount", takes: Takes::Nothing },
    Hook { name: "__cyg_profile_func_enter_bare", takes: Takes::Nothing },
    Hook { name: "__cyg_profile_func_enter", takes: Takes::FunctionAndCaller },
    Hook { name: "__cyg_profile_func_exit", takes: Takes::FunctionAndCaller },
];

impl Lowering<'_> {
    /// Calls the entry's hook, if there is one, and gives that of the exits.
    pub fn instrument_entry(&mut self) -> Result<Option<Hook>> {
        if let Some(hook) = self.hook("instrument-function-entry-inlined")? {
            self.call_hook(hook)?;
        }
        let exit = self.hook("instrument-function-exit-inlined")?;
        if exit.is_some() {
            self.allows_tail_calls = Some(false);
        }
        Ok(exit)
    }

    /// Calls `hook` if `inst` leaves the function.
    pub fn instrument_exit(&mut self, hook: Hook, inst: InstId) -> Result<()> {
        let inst = &self.body[inst];
        match inst.op {
            ir::Op::Call(_) if inst.flags.contains(ir::Flags::MUST_TAIL) => self.call_hook(hook),
            ir::Op::Ret(_) => self.call_hook(hook),
            _ => Ok(()),
        }
    }

    fn hook(&self, key: &str) -> Result<Option<Hook>> {
        let attributes = self.attributes.function;
        let name = attributes.string(key).filter(|name| !name.is_empty());
        let Some(name) = name.filter(|_| !attributes.flags.contains(FunctionFlags::NAKED)) else {
            return Ok(None);
        };
        let bare = name.strip_prefix(b"\x01").unwrap_or(name);
        match HOOKS.into_iter().find(|hook| hook.name.as_bytes() == bare) {
            None => Err(unsupported(format_args!("the profiling hook `{}`", name.escape_ascii()))),
            known => Ok(known),
        }
    }

    fn call_hook(&mut self, hook: Hook) -> Result<()> {
        let caller = Node::new(Op::ReturnAddress, Type::ADDRESS, &[]);
        let arguments: &[Value] = match hook.takes {
            Takes::Nothing => &[],
            Takes::Caller => &[self.builder.add(caller)],
            Takes::FunctionAndCaller => &[self.value(self.id.into())?, self.builder.add(caller)],
        };
        self.builder.call_runtime(hook.name, Type::NONE, arguments);
        Ok(())
    }
}
