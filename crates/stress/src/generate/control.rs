//! Control flow: any graph of blocks, irreducible or not, with phis that feed one another.

use std::fmt::Write;

use super::body::{Body, Val};
use super::types::{Ty, interesting_int};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Return,
    Jump,
    Branch,
    /// A branch whose first edge leads back, while there is fuel.
    Repeat,
    Switch,
    Computed,
    /// Its second edge leads to a landing pad.
    Invoke,
}

struct Plan {
    ending: Ending,
    successors: Vec<usize>,
    is_pad: bool,
    /// The blocks that dominate this one, as bits; none if it cannot be reached.
    dominators: u32,
    /// Each with its incoming values so far.
    phis: Vec<(Val, Vec<String>)>,
    defined: Vec<Val>,
    text: String,
}

impl Body<'_> {
    /// The whole definition of the function.
    pub fn write(mut self) -> String {
        let mut text = self.header();
        self.line(
            "%scratch0 = alloca [128 x i8], align 16\n  %scratch1 = alloca [128 x i8], align 16",
        );
        if self.palette.is_structured {
            self.add_variables();
        }
        if self.one_in(2) {
            self.add_local_buffer();
        }
        let mut plans = self.plan_blocks();
        for block in 0..plans.len() {
            if plans[block].dominators != 0 {
                self.write_block(block, &mut plans);
            }
        }
        for (block, plan) in plans.iter().enumerate().filter(|(_, plan)| plan.dominators != 0) {
            writeln!(text, "b{block}:").expect("a string takes any text");
            for (phi, incoming) in &plan.phis {
                text += &format!("  {} = phi {} {}\n", phi.text, phi.ty, incoming.join(", "));
            }
            text += &plan.text;
        }
        text + "}\n"
    }

    fn plan_blocks(&mut self) -> Vec<Plan> {
        let count = self.pick(&[1, 2, 3, 4, 6, 8, 12]);
        let pads: Vec<bool> =
            (0..count).map(|block| block > 0 && block + 1 < count && self.one_in(6)).collect();
        let mut plans: Vec<Plan> = (0..count).map(|block| self.plan_block(block, &pads)).collect();
        // A block that only later ones enter would be written before its dominators.
        let mut is_reached = vec![false; count];
        is_reached[0] = true;
        for block in 0..count {
            if plans[block].ending == Ending::Repeat && !is_reached[plans[block].successors[0]] {
                plans[block].successors[0] = plans[block].successors[1];
            }
            for &next in plans[block].successors.iter().filter(|&&next| next > block) {
                is_reached[next] |= is_reached[block];
            }
            plans[block].dominators = if is_reached[block] { u32::MAX } else { 0 };
        }
        plans[0].dominators = 1;
        for block in (0..count).cycle().take(count * count).filter(|&block| is_reached[block]) {
            for index in 0..plans[block].successors.len() {
                let next = plans[block].successors[index];
                plans[next].dominators &= plans[block].dominators | 1 << next;
            }
        }
        plans
    }

    fn plan_block(&mut self, block: usize, pads: &[bool]) -> Plan {
        let among = |range: std::ops::Range<usize>, pad| -> Vec<usize> {
            range.filter(|&other| pads[other] == pad).collect()
        };
        let (later, earlier) = (among(block + 1..pads.len(), false), among(1..block + 1, false));
        let later_pads = among(block + 1..pads.len(), true);
        let ending = match self.rng.u8(..12) {
            _ if later.is_empty() => Ending::Return,
            0 if block > 1 => Ending::Return,
            1..5 if !earlier.is_empty() => Ending::Repeat,
            5..9 if !later_pads.is_empty() => Ending::Invoke,
            5 => Ending::Jump,
            9 => Ending::Switch,
            10 if self.one_in(2) => Ending::Computed,
            _ => Ending::Branch,
        };
        let mut successors = match ending {
            Ending::Return => vec![],
            Ending::Jump => vec![later[0]],
            Ending::Repeat => vec![self.pick(&earlier), later[0]],
            Ending::Invoke => vec![later[0], self.pick(&later_pads)],
            Ending::Branch | Ending::Computed => vec![later[0], self.pick(&later)],
            Ending::Switch => (0..self.pick(&[2, 4, 7, 20])).map(|_| self.pick(&later)).collect(),
        };
        if ending == Ending::Branch && self.one_in(2) {
            successors.reverse();
        }
        let (count, shared) =
            (if block == 0 { 0 } else { self.pick(&[0, 1, 2, 3, 7]) }, self.any_type());
        let phi = |_| {
            let ty = if self.one_in(2) { shared } else { self.any_type() };
            (Val { text: self.fresh_name(), ty }, Vec::new())
        };
        let phis = (0..count).map(phi).collect();
        let (defined, text) = (Vec::new(), String::new());
        Plan { ending, successors, is_pad: pads[block], dominators: 0, phis, defined, text }
    }

    fn write_block(&mut self, block: usize, plans: &mut [Plan]) {
        let mut first = 0;
        self.label = format!("%b{block}");
        if block > 0 {
            let dominators = (0..block).filter(|other| plans[block].dominators >> other & 1 != 0);
            self.available = dominators.flat_map(|other| plans[other].defined.clone()).collect();
            first = self.available.len();
            self.available.extend(plans[block].phis.iter().map(|(phi, _)| phi.clone()));
        }
        if plans[block].is_pad {
            self.catch();
        }
        for _ in 0..self.pick(&[0, 1, 2, 4, 8]) {
            self.statement();
        }
        self.observe_leftovers(first);
        let successors = plans[block].successors.clone();
        for (position, &next) in successors.iter().enumerate() {
            let repeats = successors.iter().filter(|&&other| other == next).count();
            if !successors[..position].contains(&next) {
                self.feed_phis(&mut plans[next], repeats);
            }
        }
        self.write_ending(plans[block].ending, &successors, plans);
        plans[block].defined = self.available.split_off(first);
        plans[block].text = std::mem::take(&mut self.text);
    }

    fn catch(&mut self) {
        let caught = self.named("landingpad {ptr, i32} catch ptr null");
        let exception = self.named(format_args!("extractvalue {{ptr, i32}} {caught}, 0"));
        self.named(format_args!("call ptr @__cxa_begin_catch(ptr {exception})"));
        self.line("call void @__cxa_end_catch()");
    }

    /// Gives each phi of `next` a value for the `edges` from here.
    fn feed_phis(&mut self, next: &mut Plan, edges: usize) {
        let siblings: Vec<Val> = next.phis.iter().map(|(phi, _)| phi.clone()).collect();
        for (phi, incoming) in &mut next.phis {
            let sibling = &siblings[self.rng.usize(..siblings.len())];
            let is_usable =
                sibling.ty == phi.ty && self.available.iter().any(|it| it.text == sibling.text);
            let value = match self.rng.u8(..4) {
                0 | 1 if is_usable => sibling.clone(),
                2 if is_usable && !phi.ty.is_float() => {
                    let step = phi.ty.splat(self.rng.i128(-2..5));
                    self.binary("add", sibling, &step)
                }
                _ => self.operand(phi.ty),
            };
            incoming
                .extend(std::iter::repeat_n(format!("[{}, {}]", value.text, self.label), edges));
        }
    }

    fn write_ending(&mut self, ending: Ending, successors: &[usize], plans: &mut [Plan]) {
        let label = |position: usize| format!("label %b{}", successors[position]);
        match ending {
            Ending::Return => self.write_return(),
            Ending::Jump => self.line(format_args!("br {}", label(0))),
            Ending::Branch | Ending::Repeat => {
                let condition = if ending == Ending::Repeat {
                    self.burn_fuel()
                } else {
                    self.condition(Ty::I1)
                };
                let weights = match self.pick(&[(1, 2000), (2000, 1), (0, 0), (0, 0), (0, 0)]) {
                    (0, 0) => String::new(),
                    (a, b) => format!(r#", !prof !{{!"branch_weights", i32 {a}, i32 {b}}}"#),
                };
                self.line(format_args!("br {condition}, {}, {}{weights}", label(0), label(1)));
            }
            Ending::Switch => self.write_switch(successors),
            Ending::Computed => {
                let (condition, name) = (self.variable(Ty::I1), &self.signature.name);
                let [a, b] =
                    [0, 1].map(|at| format!("ptr blockaddress(@{name}, %b{})", successors[at]));
                let address = self.named(format_args!("select {condition}, {a}, {b}"));
                self.line(format_args!("indirectbr ptr {address}, [{}, {}]", label(0), label(1)));
            }
            Ending::Invoke => {
                let edges = format!("to {} unwind {}", label(0), label(1));
                if self.callees.is_empty() || !self.one_in(3) {
                    let throws = self.variable(Ty::I1);
                    return self.line(format_args!("invoke void @throw_if({throws}) {edges}"));
                }
                let callee = self.any_callee();
                let call = self.prepare_call(callee);
                let name = self.named(format_args!("invoke {call} {edges}"));
                // The result exists only on the normal edge, where a phi may take it.
                let takers =
                    plans[successors[0]].phis.iter_mut().filter(|(phi, _)| callee.returns(phi.ty));
                for entry in takers.filter_map(|(_, incoming)| incoming.last_mut()) {
                    *entry = format!("[{name}, {}]", self.label);
                }
            }
        }
    }

    /// A condition that holds only so many times in the whole program.
    fn burn_fuel(&mut self) -> Val {
        let fuel = self.private(Ty::int(32), "load i32, ptr @fuel");
        let rest = self.private(fuel.ty, format_args!("add {fuel}, -1"));
        self.line(format_args!("store {rest}, ptr @fuel"));
        let lasts = self.private(Ty::I1, format_args!("icmp sgt {rest}, 0"));
        let fourth = self.private(fuel.ty, format_args!("and {rest}, 3"));
        let goes_on = self.private(Ty::I1, format_args!("icmp ne {fourth}, 0"));
        self.private(Ty::I1, format_args!("and {lasts}, {}", goes_on.text))
    }

    fn write_switch(&mut self, successors: &[usize]) {
        let ty = Ty::int(self.pick(&[8, 13, 16, 32, 32, 64, 64, 100]));
        let (raw, spread) = (self.variable(ty), self.pick(&[1, 1, 2, 3, 4]));
        let base =
            if self.one_in(2) { 0 } else { interesting_int(self.rng, ty.bits().min(64)) >> 8 };
        // Values mostly fall among the cases, and sometimes just outside them.
        let range = (successors.len() * spread).next_power_of_two();
        let offset = self.binary("and", &raw, &ty.splat(range as i128 - 1));
        let value =
            if self.one_in(6) { raw } else { self.binary("add", &offset, &ty.splat(base - 1)) };
        let mut cases = String::new();
        for (position, next) in successors[1..].iter().enumerate() {
            let number = base + (position * spread + self.rng.usize(..spread)) as i128;
            cases += &format!(" {ty} {}, label %b{next}", ty.splat(number));
        }
        self.line(format_args!("switch {value}, label %b{} [{cases} ]", successors[0]));
    }
}
