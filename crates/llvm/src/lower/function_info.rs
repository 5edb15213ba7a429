//! What a function's attributes ask of code generation, which is known before its body is read.

use sedge_dag::Result;
use sedge_dag::module::{
    ClearedRegisters, Cpu, CpuData, FramePointer, FunctionInfo, Inlining, Signing, StackProtector,
};

use super::symbols::ModuleLowering;
use super::unsupported;
use crate::ir::{self, FunctionAttributes, FunctionFlags, GlobalId};

/// The stack is probed once a page unless a function says otherwise.
const PROBE_INTERVAL: u32 = 4096;
/// What `"stackrealign"` aligns the stack to.
const REALIGNED_STACK: u32 = 16;
/// The attributes that say which instructions a function may use.
const CPU_ATTRIBUTES: [&str; 3] = ["target-cpu", "target-features", "use-soft-float"];

/// What the attributes of a function or of a call ask of the inliner.
pub(super) fn inlining(flags: FunctionFlags) -> Inlining {
    match flags {
        _ if flags.contains(FunctionFlags::NO_INLINE) => Inlining::Never,
        _ if flags.contains(FunctionFlags::ALWAYS_INLINE) => Inlining::Always,
        _ if flags.contains(FunctionFlags::INLINE_HINT) => Inlining::Hinted,
        _ => Inlining::Usual,
    }
}

/// The value of a string attribute that is a number.
pub(super) fn number_attribute(attributes: &FunctionAttributes, key: &str) -> Option<u32> {
    str::from_utf8(attributes.string(key)?).ok()?.parse().ok()
}

impl<'a> ModuleLowering<'a> {
    pub fn function_info(&mut self, id: GlobalId, function: &ir::Function) -> Result<FunctionInfo> {
        let attributes = self.source.attributes(function.attributes).function;
        let has = |flags| attributes.flags.intersects(flags);
        let cpu = self.cpu(CPU_ATTRIBUTES.map(|key| attributes.string(key)));
        let constants = self.constants();
        let data = |value: Option<ir::Value>| value.map(|value| constants.data(value)).transpose();
        let probe_interval =
            || number_attribute(attributes, "stack-probe-size").filter(|&bytes| bytes > 0);
        let realigned = attributes.string("stackrealign").map(|_| REALIGNED_STACK);
        let patchable = |key| {
            u16::try_from(number_attribute(attributes, key).unwrap_or(0))
                .map_err(|_| unsupported(format_args!("a `{key}` of 65,536 or more")))
        };
        Ok(FunctionInfo {
            cpu,
            personality: function
                .personality
                .map_or(Ok(None), |value| constants.optional_symbol(value))?,
            prefix: data(function.prefix)?,
            prologue: data(function.prologue)?,
            labels: function
                .address_taken
                .iter()
                .map(|&block| self.map.label(id, block))
                .collect::<Result<_>>()?,
            frame_pointer: match attributes.string("frame-pointer") {
                Some(b"all" | b"reserved") => FramePointer::All,
                Some(b"non-leaf" | b"non-leaf-no-reserve") => FramePointer::NonLeaf,
                Some(_) => FramePointer::None,
                None => self.settings.frame_pointer.unwrap_or_default(),
            },
            stack_protector: match (
                has(FunctionFlags::SSP_REQ),
                has(FunctionFlags::SSP | FunctionFlags::SSP_STRONG),
            ) {
                (true, _) => StackProtector::Always,
                (false, true) => StackProtector::IfGuarded,
                (false, false) => StackProtector::Never,
            },
            probe_interval: attributes
                .string("probe-stack")
                .map(|_| probe_interval().unwrap_or(PROBE_INTERVAL)),
            realign_stack: attributes
                .stack_align
                .map(|align| align.bytes().min(1 << 31) as u32)
                .max(realigned),
            optimize_size: has(FunctionFlags::OPT_SIZE | FunctionFlags::MIN_SIZE),
            minimize_size: has(FunctionFlags::MIN_SIZE),
            is_cold: has(FunctionFlags::COLD),
            inlining: inlining(attributes.flags),
            no_tail_calls: attributes.string("disable-tail-calls") == Some(b"true"),
            is_float_strict: has(FunctionFlags::STRICT_FP),
            is_unoptimized: has(FunctionFlags::OPT_NONE),
            is_naked: has(FunctionFlags::NAKED),
            no_red_zone: has(FunctionFlags::NO_RED_ZONE),
            no_jump_tables: attributes.string("no-jump-tables") == Some(b"true"),
            no_implicit_float: has(FunctionFlags::NO_IMPLICIT_FLOAT),
            is_untracked: has(FunctionFlags::NO_CF_CHECK),
            marks_branch_targets: attributes
                .string("branch-target-enforcement")
                .is_some_and(|it| it != b"false"),
            signing: match attributes.string("sign-return-address") {
                None | Some(b"none") => Signing::Never,
                _ if attributes.string("sign-return-address-key") == Some(b"b_key") => {
                    return Err(unsupported("signing return addresses with the B key"));
                }
                Some(b"all") => Signing::Always,
                Some(_) => Signing::IfSaved,
            },
            patchable_prefix: patchable("patchable-function-prefix")?,
            patchable_entry: patchable("patchable-function-entry")?,
            is_redirectable: attributes.string("patchable-function").is_some(),
            preserves_registers: attributes.string("no_caller_saved_registers").is_some(),
            traces_entry: attributes.string("fentry-call") == Some(b"true"),
            returns_by_thunk: has(FunctionFlags::RETURN_THUNK_EXTERN),
            cleared_registers: match attributes.string("zero-call-used-regs") {
                None | Some(b"skip") => ClearedRegisters::None,
                Some(kind) if kind.ends_with(b"-gpr") || kind.ends_with(b"-gpr-arg") => {
                    ClearedRegisters::Integer
                }
                Some(_) => ClearedRegisters::All,
            },
            needs_unwind_table: has(FunctionFlags::UNWIND_TABLE)
                || !has(FunctionFlags::NO_UNWIND)
                || function.personality.is_some(),
            source: Default::default(),
        })
    }

    /// The processor for these values of [`CPU_ATTRIBUTES`].
    pub fn cpu(&mut self, key @ [name, features, soft_float]: [Option<&'a [u8]>; 3]) -> Cpu {
        *self.cpus.entry(key).or_insert_with(|| {
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            let soft_float = (soft_float == Some(b"true")).then(|| "+soft-float".to_owned());
            let features = [features.map(text), soft_float, Some(self.settings.features.clone())];
            let features = features.into_iter().flatten();
            self.module.cpus.push(CpuData {
                name: name.map(text).or_else(|| self.settings.cpu.clone()).unwrap_or_default(),
                features: features.filter(|list| !list.is_empty()).collect::<Vec<_>>().join(","),
            })
        })
    }
}
