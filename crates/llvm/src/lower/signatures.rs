//! How parameters and results are passed, and the entry and exit of the function itself.
//!
//! An aggregate is passed as its scalars and vectors, one by one. A large result is stored through
//! a hidden first parameter. A `swifterror` parameter points to a slot, whose contents are passed
//! in and come back as an extra result.

use sedge_dag::{AbiValue, Access, Convention, Extension, Result, Role, Signature, Type, Value};

use super::aggregates::{Leaves, Parts};
use super::function::Lowering;
use super::{invalid, unsupported};
use crate::ir::{self, CallingConvention, ParamAttributes, ParamFlags, TypeId, ValueKind};

/// The most values that one function or call passes.
const PASSED_LEAVES: usize = 1 << 18;

const ROLES: [(ParamFlags, Role); 5] = [
    (ParamFlags::STRUCT_RET, Role::ResultAddress),
    (ParamFlags::NEST, Role::Nest),
    (ParamFlags::SWIFT_SELF, Role::SwiftSelf),
    (ParamFlags::SWIFT_ASYNC, Role::SwiftAsync),
    (ParamFlags::SWIFT_ERROR, Role::SwiftError),
];

/// The attributes that change how a parameter is passed, other than by extending it.
const UNUSUAL: ParamFlags = {
    let mut flags = ParamFlags::BY_VAL.union(ParamFlags::IN_ALLOCA).union(ParamFlags::PREALLOCATED);
    let mut index = 0;
    while index < ROLES.len() {
        flags = flags.union(ROLES[index].0);
        index += 1;
    }
    flags
};

#[inline]
fn convention(convention: CallingConvention) -> Result<Convention> {
    Ok(match convention {
        CallingConvention::C => Convention::C,
        CallingConvention::FAST => Convention::Fast,
        CallingConvention::COLD => Convention::Cold,
        CallingConvention::TAIL => Convention::Tail,
        CallingConvention::ANY_REG => Convention::AnyRegister,
        CallingConvention::GHC => Convention::Ghc,
        CallingConvention::PRESERVE_MOST => Convention::PreserveMost,
        CallingConvention::PRESERVE_ALL => Convention::PreserveAll,
        CallingConvention::PRESERVE_NONE => Convention::PreserveNone,
        CallingConvention::SWIFT => Convention::Swift,
        CallingConvention::SWIFT_TAIL => Convention::SwiftTail,
        CallingConvention::WIN64 => Convention::Windows,
        CallingConvention::X86_64_SYSV => Convention::SystemV,
        CallingConvention::X86_REGCALL => Convention::RegisterCall,
        CallingConvention::X86_INTERRUPT => Convention::Interrupt,
        // These differ from C only on 32-bit targets.
        CallingConvention::X86_STDCALL
        | CallingConvention::X86_FASTCALL
        | CallingConvention::X86_THISCALL => Convention::C,
        other => {
            let name = other.keyword().map_or_else(|| format!("cc {}", other.0), str::to_owned);
            return Err(unsupported(format_args!("the calling convention `{name}`")));
        }
    })
}

pub(super) fn extension(flags: ParamFlags) -> Extension {
    if flags.contains(ParamFlags::SIGN_EXT) {
        Extension::Sign
    } else if flags.contains(ParamFlags::ZERO_EXT) {
        Extension::Zero
    } else {
        Extension::None
    }
}

/// Fails if `signature` passes too many values, counting each lane and each word as one.
#[inline]
pub(super) fn check_size(signature: &Signature) -> Result<()> {
    let pieces = |ty: Type| ty.lanes() as usize * ty.element_bits().div_ceil(64) as usize;
    let values = signature.params.iter().chain(&signature.results);
    if values.map(|value| pieces(value.ty)).sum::<usize>() > PASSED_LEAVES {
        return Err(too_many_values());
    }
    Ok(())
}

fn too_many_values() -> sedge_dag::Error {
    unsupported(format_args!("parameters and results of more than {PASSED_LEAVES} values"))
}

fn with_role(role: Role) -> AbiValue {
    AbiValue { role, ..AbiValue::new(Type::ADDRESS) }
}

impl Lowering<'_> {
    /// A signature with its results, and with the hidden parameter if the result is large.
    #[inline(always)]
    pub fn start_signature(
        &self,
        calling: CallingConvention,
        result: TypeId,
        flags: ParamFlags,
    ) -> Result<Signature> {
        let convention = match convention(calling)? {
            Convention::Fast if self.builder.module.options.guarantee_tail_calls => {
                Convention::Tail
            }
            other => other,
        };
        let mut signature = Signature { convention, ..Signature::default() };
        let extension = extension(flags);
        let extended = |ty| AbiValue { extension, ..AbiValue::new(ty) };
        if self.source.types.is_aggregate(result) {
            match self.leaves(result)? {
                Some(leaves) => {
                    signature.results.extend(leaves.iter().map(|leaf| extended(leaf.ty)))
                }
                None => signature.params.push(with_role(Role::ResultAddress)),
            }
        } else if result != TypeId::VOID {
            signature.results.push(extended(self.ty(result)?));
        }
        Ok(signature)
    }

    /// Adds a parameter of type `ty` to `signature`, if it is one value that is passed as usual.
    #[inline(always)]
    pub fn add_plain_parameter(
        &self,
        signature: &mut Signature,
        ty: TypeId,
        attributes: &ParamAttributes,
    ) -> Result<bool> {
        let is_plain = !attributes.flags.intersects(UNUSUAL)
            && attributes.stack_align.is_none()
            && !self.source.types.is_aggregate(ty);
        if is_plain {
            let extension = extension(attributes.flags);
            signature.params.push(AbiValue { extension, ..AbiValue::new(self.ty(ty)?) });
        }
        Ok(is_plain)
    }

    /// Adds a parameter of type `ty` to `signature`.
    pub fn add_parameter(
        &self,
        signature: &mut Signature,
        ty: TypeId,
        attributes: &ParamAttributes,
    ) -> Result<()> {
        if self.source.types.is_aggregate(ty) {
            let leaves = self.passed_leaves(ty)?;
            let is_array = matches!(self.source.types[ty], ir::Type::Array { .. })
                && leaves.len() <= 256
                && leaves.iter().all(|leaf| leaf.ty == leaves[0].ty);
            let align = attributes.stack_align.map_or(0, ir::Align::bytes).min(1 << 31) as u32;
            signature.params.extend(leaves.iter().zip((0..leaves.len()).rev()).map(
                |(leaf, rest)| {
                    let following = if is_array { rest as u8 } else { 0 };
                    AbiValue { following, align, ..AbiValue::new(leaf.ty) }
                },
            ));
            if signature.params.len() > PASSED_LEAVES {
                return Err(too_many_values());
            }
            return self.check_growth();
        }
        let flags = attributes.flags;
        if flags.intersects(ParamFlags::IN_ALLOCA | ParamFlags::PREALLOCATED) {
            return Err(unsupported("an `inalloca` or `preallocated` parameter"));
        }
        let narrow = |bytes: u64| {
            u32::try_from(bytes).map_err(|_| invalid("a parameter is larger than any stack"))
        };
        let mut param = AbiValue { extension: extension(flags), ..AbiValue::new(self.ty(ty)?) };
        param.align = narrow(attributes.stack_align.map_or(0, ir::Align::bytes))?;
        if flags.contains(ParamFlags::BY_VAL) {
            let layout = self
                .source
                .types
                .layout(attributes.pointee.ok_or_else(|| invalid("`byval` needs a type"))?);
            param.role = Role::ByValue { size: narrow(layout.size)? };
            param.align = narrow(
                attributes.stack_align.or(attributes.align).unwrap_or(layout.align).bytes(),
            )?;
        } else if let Some(&(_, role)) = ROLES.iter().find(|(flag, _)| flags.contains(*flag)) {
            if signature.params.iter().any(|earlier| earlier.role == role)
                && role != Role::ResultAddress
            {
                return Err(invalid("two parameters have an attribute that only one may have"));
            }
            param.role = role;
        }
        let suits_role = match param.role {
            Role::Plain => true,
            Role::SwiftSelf => param.ty.is_word(),
            _ => param.ty == Type::ADDRESS,
        };
        if !suits_role {
            return Err(invalid("an attribute that is meant for a pointer is on something else"));
        }
        if param.role == Role::SwiftError {
            signature.results.push(with_role(Role::SwiftError));
        }
        signature.params.push(param);
        Ok(())
    }

    pub fn passed_leaves(&self, ty: TypeId) -> Result<Leaves> {
        let leaves = self.leaves_up_to(ty, PASSED_LEAVES)?;
        leaves.ok_or_else(too_many_values)
    }

    /// Gives the graph its signature, and each parameter its nodes.
    pub fn receive_arguments(&mut self) -> Result<()> {
        let (params, attributes) = (&self.body.params, self.attributes);
        let mut signature = self.start_signature(
            self.function.convention,
            self.signature.result,
            attributes.result().flags,
        )?;
        let hidden = signature.params.len();
        for (position, &ty) in params.iter().enumerate() {
            self.add_parameter(&mut signature, ty, attributes.param(position))?;
        }
        check_size(&signature)?;
        signature.named_params = self.signature.variadic.then_some(signature.params.len() as u32);
        let nodes = (0..)
            .zip(&signature.params)
            .map(|(index, param)| self.builder.argument(index, param.ty));
        let nodes: smallvec::SmallVec<[Value; 8]> = nodes.collect();
        self.builder.graph.signature = signature;
        self.result_address = nodes[..hidden].first().copied();

        let mut rest = &nodes[hidden..];
        for (position, &ty) in params.iter().enumerate() {
            let leaves = self.passed_leaves(ty)?;
            let (received, later) = rest.split_at(leaves.len());
            rest = later;
            let mut parts = Parts::from_slice(received);
            if self.source.types.is_aggregate(ty) {
                if self.leaves(ty)?.is_none() {
                    let (address, access) = self.temporary(ty);
                    self.store_leaves(&leaves, received, address, access);
                    parts = Parts::from_slice(&[address]);
                }
            } else if attributes.param(position).flags.contains(ParamFlags::SWIFT_ERROR) {
                let (slot, access) = self.temporary(ty);
                self.builder.store(slot, received[0], access);
                (parts[0], self.error_slot) = (slot, Some(slot));
            } else {
                self.assume_attributes(received[0], attributes.param(position));
            }
            self.define(ir::Value::new(ValueKind::Argument(position as u32)), &parts);
        }
        Ok(())
    }

    pub fn return_from_function(&mut self, value: Option<ir::Value>) -> Result<()> {
        let mut results = Parts::new();
        match (value, self.result_address) {
            (Some(value), Some(address)) => {
                self.store_operand(value, address, Access::aligned(1))?
            }
            (Some(value), None) => results = self.parts(value)?,
            (None, _) => {}
        }
        if let Some(slot) = self.error_slot {
            results.push(self.builder.load(Type::ADDRESS, slot, Access::aligned(8)));
        }
        self.builder.ret(&results);
        Ok(())
    }
}
