//! Checking all of a module but the bodies of its functions.

use std::borrow::Cow;

use crate::error::{Origin, Result};
use crate::module::ItemKind;
use crate::{Datum, Function, Module, Op, Register, Signature, Symbol, TrapHead, Type};

/// The most conventions, and the most pinned registers, that a module may declare.
const MAX_DECLARED: usize = 256;

/// The functions of a module, in order and without extensions.
pub(crate) type Functions<'m> = Vec<(Symbol, Cow<'m, Function>)>;

impl Module {
    pub(crate) fn expand_functions(&self) -> Result<Functions<'_>> {
        let expand = |(symbol, function)| match Function::expanded(function) {
            Ok(function) => Ok((symbol, function)),
            Err(error) => Err(error.in_function(self.symbol_name(symbol))),
        };
        self.functions().map(expand).collect()
    }

    pub(crate) fn check_declarations(&self, functions: &Functions<'_>) -> Result<()> {
        if let Some(name) = self.names.iter().find(|name| name.is_empty() || name.contains('\0')) {
            return self
                .fail(Origin::Unknown, format_args!("{name:?} cannot be the name of a symbol"));
        }
        let mut is_defined = vec![false; self.names.len()];
        let mut define = |symbol: Symbol, origin| match is_defined
            .get_mut(symbol.0 as usize)
            .map(|known| std::mem::replace(known, true))
        {
            Some(false) => Ok(()),
            Some(true) => self.fail(
                origin,
                format_args!("`{}` is defined or imported twice", self.symbol_name(symbol)),
            ),
            None => self.fail(origin, "this names a symbol of another module"),
        };
        for item in &self.items {
            define(item.symbol, item.origin)?;
            if item
                .placement
                .section
                .as_ref()
                .is_some_and(|name| name.is_empty() || name.contains('\0'))
            {
                return self.fail(item.origin, "a section's name cannot be empty or hold a zero");
            }
            match &item.kind {
                ItemKind::Import(signature)
                    if let Some(fault) = self.signature_fault(signature) =>
                {
                    return self.fail(item.origin, fault);
                }
                ItemKind::Data(data) => {
                    for datum in data.contents.iter().chain([&Datum::Align(data.align)]) {
                        self.check_datum(datum, item.origin)?;
                        if let Datum::Symbol(symbol) | Datum::ExportedSymbol(symbol) = datum {
                            define(*symbol, item.origin)?;
                        }
                    }
                }
                _ => {}
            }
        }
        for (_, function) in functions {
            function
                .named_labels()
                .into_iter()
                .try_for_each(|(symbol, origin)| define(symbol, origin))?;
        }
        self.check_runtime()
    }

    pub(crate) fn check_datum(&self, datum: &Datum, origin: Origin) -> Result<()> {
        match *datum {
            Datum::Int(number, ty) if !ty.is_int() || !ty.holds(number) => {
                self.fail(origin, format_args!("the integer {number} does not fit `{ty}`"))
            }
            Datum::Float(_, ty) if !ty.is_float() => {
                self.fail(origin, format_args!("a float cannot be `{ty}`"))
            }
            Datum::Align(align) if !align.is_power_of_two() => {
                self.fail(origin, format_args!("the alignment {align} is no power of two"))
            }
            Datum::Address(symbol, _) | Datum::Relative(symbol) if !self.has_symbol(symbol) => {
                self.fail(origin, "this names a symbol of another module")
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn check_runtime_size(&self, origin: Origin) -> Result<()> {
        match self.conventions.len().max(self.pinned.len()) {
            ..=MAX_DECLARED => Ok(()),
            _ => self.fail(
                origin,
                format_args!(
                    "a module may declare {MAX_DECLARED} conventions and as many registers"
                ),
            ),
        }
    }

    fn check_runtime(&self) -> Result<()> {
        self.check_runtime_size(Origin::Unknown)?;
        for (index, name) in self.convention_names().enumerate() {
            if self.convention_names().take(index).any(|earlier| earlier == name) {
                return self.fail(
                    Origin::Unknown,
                    format_args!("there are two conventions called `{name}`"),
                );
            }
        }
        let has_head = self.trap_stack.as_ref().is_none_or(|stack| match stack.head {
            TrapHead::In(register) | TrapHead::At(register, _) => self.has_register(register),
            TrapHead::Global(symbol, _) => self.has_symbol(symbol),
        });
        let mut routines = self.failure_routines.iter();
        match has_head
            && routines.all(|&(failure, routine)| failure.exists() && self.has_symbol(routine))
        {
            true => Ok(()),
            false => self.fail(
                Origin::Unknown,
                "the trap stack or a failure's routine names what does not exist",
            ),
        }
    }

    pub(crate) fn has_register(&self, register: Register) -> bool {
        (register.0 as usize) < self.pinned.len()
    }

    /// What is wrong with `signature`, if anything.
    pub(crate) fn signature_fault(&self, signature: &Signature) -> Option<&'static str> {
        if signature.types().any(|ty| ty == Type::DERIVED) {
            Some("a `derived` cannot be passed to or from a function")
        } else if self.convention_names().nth(signature.convention.0.into()).is_none() {
            Some("this names a convention of another module")
        } else {
            signature
                .raises
                .iter()
                .any(|it| !it.exists())
                .then_some("a client's failures are numbered up to 25")
        }
    }
}

impl Function {
    /// The symbols of its labels.
    pub(crate) fn named_labels(&self) -> Vec<(Symbol, Origin)> {
        let mut found = Vec::new();
        if self.contents.named_labels {
            self.body().fold(|node, _| {
                if let Op::Label(_, Some(symbol)) = node.op() {
                    found.push((*symbol, self.nodes[node.id].origin));
                }
            });
        }
        found
    }
}
