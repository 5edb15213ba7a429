//! Signatures with many parameters of mixed types, and the calls that match them.

use fastrand::Rng;

use super::body::{Body, Val};
use super::types::{Ty, pick};
use super::{ENTRY, Palette};

/// The size of what is passed by value.
const COPIED_SIZE: u32 = 24;

#[derive(Clone)]
pub(super) struct Signature {
    pub name: String,
    convention: &'static str,
    /// Each with its attribute.
    params: Vec<(Ty, &'static str)>,
    /// Whether a last parameter is a copy of some memory.
    copies_memory: bool,
    /// Whether a parameter leads into one of the caller's buffers.
    shares_memory: bool,
    /// One is returned as it is, and any other number as a structure.
    results: Vec<Ty>,
}

impl Signature {
    pub fn entry() -> Self {
        Self {
            name: ENTRY.into(),
            convention: "ccc",
            params: Vec::new(),
            copies_memory: false,
            shares_memory: false,
            results: vec![Ty::I64],
        }
    }

    /// Often like the one before, so that tail calls between them are possible.
    pub fn random(index: usize, before: Option<&Self>, palette: &Palette, rng: &mut Rng) -> Self {
        let rare =
            if palette.has_dynamic_frames { "tailcc" } else { palette.target.greedy_convention };
        let other = palette.target.other_convention;
        let conventions =
            ["ccc", "ccc", "ccc", "fastcc", "coldcc", "preserve_mostcc", other, rare, rare];
        let count = pick(rng, &[0, 1, 2, 3, 5, 8, 12, 20]);
        let param = |_| {
            let ty = palette.pick(rng);
            let is_narrow = ty.lanes.is_none() && !ty.is_float() && ty.bits() < 32;
            (ty, if is_narrow { pick(rng, &["", "signext ", "zeroext "]) } else { "" })
        };
        let params = (0..count).map(param).collect();
        let (convention, results) = match before.filter(|_| rng.bool()) {
            Some(before) => (before.convention, before.results.clone()),
            None => {
                let count = pick(rng, &[0, 1, 1, 1, 2, 3, 6]);
                (pick(rng, &conventions), (0..count).map(|_| palette.pick(rng)).collect())
            }
        };
        let copies_memory = convention == "ccc" && rng.u8(..4) == 0;
        let shares_memory = palette.is_structured && rng.bool();
        Self {
            name: format!("f{index}"),
            convention,
            params,
            copies_memory,
            shares_memory,
            results,
        }
    }

    pub fn is_entry(&self) -> bool {
        self.name == ENTRY
    }

    /// Whether the result is just one `ty`.
    pub fn returns(&self, ty: Ty) -> bool {
        self.results == [ty]
    }

    fn result_type(&self) -> String {
        match &self.results[..] {
            [only] => only.to_string(),
            all => format!("{{{}}}", all.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ")),
        }
    }

    /// The convention, the result, the name and the given `arguments`, as calls and definitions
    /// have them.
    fn spell(&self, arguments: &[Val], memory: &str, shared: &str) -> String {
        let spelled = self
            .params
            .iter()
            .zip(arguments)
            .map(|((ty, attribute), it)| format!("{ty} {attribute}{}", it.text));
        let copied =
            self.copies_memory.then(|| format!("ptr byval([{COPIED_SIZE} x i8]) align 8 {memory}"));
        let shared = self.shares_memory.then(|| format!("ptr {shared}"));
        let list: Vec<String> = spelled.chain(shared).chain(copied).collect();
        format!("{} {} @{}({})", self.convention, self.result_type(), self.name, list.join(", "))
    }
}

impl<'a> Body<'a> {
    /// The first line of the function. Makes its parameters available.
    pub fn header(&mut self) -> String {
        let params = &self.signature.params;
        self.available =
            params.iter().map(|&(ty, _)| Val { text: self.fresh_name(), ty }).collect();
        let spelled = self.signature.spell(&self.available, "%copy", "%shared");
        self.buffers.extend(self.signature.shares_memory.then(|| "%shared".to_owned()));
        if self.signature.copies_memory {
            let ty = Ty::int(8 * COPIED_SIZE);
            self.define(ty, format_args!("load {ty}, ptr %copy, align 8"));
            self.line("store i64 0, ptr %copy");
        }
        let attributes =
            self.pick(&["", "", "", "optsize", "minsize optsize", r#""frame-pointer"="all""#]);
        let (linkage, inlining) = match self.palette.is_structured && !self.signature.is_entry() {
            true => (self.pick(&["", "internal"]), self.pick(&["", "alwaysinline", "noinline"])),
            false => ("", "noinline"),
        };
        format!(
            "define {linkage} {spelled} {inlining} {attributes} personality ptr @__gxx_personality_v0 {{\n"
        )
    }

    /// Computes the arguments of a call to some later function, and gives all after its keyword.
    pub fn prepare_call(&mut self, callee: &Signature) -> String {
        let arguments: Vec<Val> = callee.params.iter().map(|&(ty, _)| self.operand(ty)).collect();
        let memory = if callee.copies_memory { self.address(8) } else { String::new() };
        let shared = self.buffers[self.rng.usize(..self.buffers.len())].clone();
        callee.spell(&arguments, &memory, &shared)
    }

    pub fn any_callee(&mut self) -> &'a Signature {
        &self.callees[self.rng.usize(..self.callees.len())]
    }

    /// Makes available what `callee` returned as `name`.
    pub fn take_results(&mut self, callee: &Signature, name: String) {
        match callee.results[..] {
            [ty] => self.available.push(Val { text: name, ty }),
            _ => {
                for (index, &ty) in callee.results.iter().enumerate() {
                    self.define(
                        ty,
                        format_args!("extractvalue {} {name}, {index}", callee.result_type()),
                    );
                }
            }
        }
    }

    pub fn call(&mut self) {
        let callee = self.any_callee();
        let call = self.prepare_call(callee);
        let name = self.named(format_args!("call {call}"));
        self.take_results(callee, name);
    }

    pub fn write_return(&mut self) {
        let (own, ty) = (self.signature, self.signature.result_type());
        let is_alike = |callee: &&Signature| {
            callee.results == own.results && !callee.copies_memory && !callee.shares_memory
        };
        let result = if own.is_entry() {
            let whole = self.private(Ty::int(1024), "load i1024, ptr @buffer");
            self.observe(&whole);
            self.named("load i64, ptr @hash")
        } else if let Some(callee) = self.callees.iter().find(is_alike).filter(|_| self.rng.bool())
        {
            let must = own.convention == "tailcc" && callee.convention == "tailcc";
            let call = self.prepare_call(callee);
            self.named(format_args!("{} call {call}", if must { "musttail" } else { "tail" }))
        } else if let [only] = own.results[..] {
            self.operand(only).text
        } else {
            (own.results.iter().enumerate()).fold("poison".to_owned(), |whole, (index, &member)| {
                let member = self.operand(member);
                self.named(format_args!("insertvalue {ty} {whole}, {member}, {index}"))
            })
        };
        self.line(format_args!("ret {ty} {result}"));
    }
}
