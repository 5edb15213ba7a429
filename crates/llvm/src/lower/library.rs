//! Routines of the C library that the graph has operations for.

use sedge_dag::{Access, Node, Op, Result, Type};

use super::aggregates::Parts;
use super::arithmetic::node_flags;
use super::calls::Site;
use super::function::Lowering;
use crate::ir::{self, CallingConvention, FloatKind, FunctionFlags, Global, TypeId};

/// A routine that Sedge knows, declared with the right type.
#[derive(Clone, Copy, Debug)]
pub(super) enum Routine {
    Math(Op),
    /// `memcmp`.
    Compare,
    /// `bcmp`.
    Differ,
    /// `mempcpy`.
    CopyToEnd,
}

/// The routines on `double`, each with its number of parameters. Those on other types add a letter.
const MATH: [(&str, Op, usize); 12] = [
    ("ceil", Op::Ceil, 1),
    ("copysign", Op::CopySign, 2),
    ("fabs", Op::FAbs, 1),
    ("floor", Op::Floor, 1),
    ("fmax", Op::MaxNum, 2),
    ("fmin", Op::MinNum, 2),
    ("nearbyint", Op::NearbyInt, 1),
    ("rint", Op::Rint, 1),
    ("round", Op::Round, 1),
    ("roundeven", Op::RoundEven, 1),
    ("sqrt", Op::Sqrt, 1),
    ("trunc", Op::FTrunc, 1),
];

/// The routine that `global` declares, if it is one that Sedge knows.
pub(super) fn resolve(source: &ir::Module<'_>, global: &Global<'_>) -> Option<Routine> {
    let signature =
        source.types.signature(global.value_type).filter(|signature| !signature.variadic)?;
    if !global.is_declaration() || global.linkage != ir::Linkage::External {
        return None;
    }
    if signature.params[..] == [TypeId::PTR, TypeId::PTR, TypeId::I64] {
        return match (&*global.name, signature.result) {
            (b"memcmp", TypeId::I32) => Some(Routine::Compare),
            (b"bcmp", TypeId::I32) => Some(Routine::Differ),
            (b"mempcpy", TypeId::PTR) => Some(Routine::CopyToEnd),
            _ => None,
        };
    }
    let stem = match source[signature.result] {
        ir::Type::Float(FloatKind::Single) => global.name.strip_suffix(b"f")?,
        ir::Type::Float(FloatKind::Double) => &global.name,
        ir::Type::Float(FloatKind::X87) => global.name.strip_suffix(b"l")?,
        _ => return None,
    };
    let &(_, op, arity) = MATH.iter().find(|(name, ..)| name.as_bytes() == stem)?;
    let fits = signature.params.len() == arity
        && signature.params.iter().all(|&ty| ty == signature.result);
    fits.then_some(Routine::Math(op))
}

impl Lowering<'_> {
    /// Lowers a call of `routine` to its operation, or says that it must stay a call.
    pub fn library_call(&mut self, site: &Site<'_>, routine: Routine) -> Result<bool> {
        let is_declared_so = site
            .call
            .callee
            .as_global()
            .is_some_and(|callee| self.source[callee].value_type == site.call.signature);
        let may_expand = is_declared_so
            && site.call.convention == CallingConvention::C
            && site.call.bundles.is_empty()
            && !site.has(FunctionFlags::NO_BUILTIN | FunctionFlags::STRICT_FP)
            && !self.body[site.inst].flags.contains(ir::Flags::MUST_TAIL)
            && self.attributes.function.string("no-builtins").is_none();
        let pays = || match routine {
            // One that may write memory may set `errno`.
            Routine::Math(_) => !site.writes_memory(),
            Routine::Compare | Routine::Differ => {
                self.body.int(self.source, site.arguments[2]).is_some()
            }
            Routine::CopyToEnd => true,
        };
        if !may_expand || !pays() {
            return Ok(false);
        }
        let operands: Parts =
            site.arguments.iter().map(|&argument| self.value(argument)).collect::<Result<_>>()?;
        let on_memory =
            |op, ty| Node::new(op, ty, &operands).with_detail(Access::aligned(1).detail());
        let result = match routine {
            Routine::Math(op) => self.apply(op, &operands, node_flags(self.body[site.inst].flags)),
            Routine::Compare => self.builder.add(on_memory(Op::MemCompare, Type::I32)),
            Routine::Differ => {
                let equal = self.builder.add(on_memory(Op::MemEqual, Type::I1));
                let differ = self.builder.not(equal);
                self.builder.convert(Op::ZExt, Type::I32, differ)
            }
            Routine::CopyToEnd => {
                self.builder.add(on_memory(Op::MemCopy, Type::NONE));
                self.builder.binary(Op::Add, operands[0], operands[2])
            }
        };
        self.set(site.inst, result);
        Ok(true)
    }
}
