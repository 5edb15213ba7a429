//! Restating a graph's notes in terms of the registers that selection has given to its values.

use sedge_dag::debug::{Note, Operand, Step};
use sedge_dag::{Graph, Op, Role, Value};

use super::{Input, Tracked, Tracking};
use crate::abi::convention::Place;
use crate::mir::{Function, Reg, VirtualReg};

struct Finder<'a, F> {
    graph: &'a Graph,
    virtual_regs: &'a [VirtualReg],
    reg_of: F,
    arrivals: &'a [Option<Place>],
    values: &'a mut Vec<Tracked>,
    value_numbers: &'a mut [u32],
    /// The same for the arguments that have no virtual register.
    argument_numbers: Vec<u32>,
}

impl Function {
    /// Takes on the notes of `graph`, given the register, if any, of each of its values.
    pub(crate) fn adopt_notes(&mut self, graph: &Graph, reg_of: impl Fn(Value) -> Reg) {
        let Tracking { arrivals, passed, notes, steps, arguments, values, value_numbers, .. } =
            &mut self.tracking;
        if !graph.source.variables.is_empty() {
            value_numbers.resize(self.virtual_regs.len(), 0);
            let (virtual_regs, argument_numbers) = (&self.virtual_regs, vec![0; arrivals.len()]);
            let mut finder = Finder {
                graph,
                virtual_regs,
                reg_of,
                arrivals,
                values,
                value_numbers,
                argument_numbers,
            };
            let find = &mut |operand, out: &mut Vec<_>| finder.find(operand, out);
            notes.extend(graph.source.notes.iter().map(|note| Note {
                steps: graph.restate(&graph.source.steps[note.steps.range()], find, steps),
                ..*note
            }));
            // Without notes, all variables are in memory, and no debugger needs to ask a caller.
            passed.sort_by_key(|&(call, ..)| call);
            for &(call, reg, value) in passed.iter().filter(|_| !notes.is_empty()) {
                let step = graph.step_for(value).filter(|_| graph.ty(value).is_word());
                arguments.push((call, reg, graph.restate(step.as_slice(), find, steps)));
            }
        }
        self.tracking.node_count = graph.value_count() as u32;
    }
}

impl<F: Fn(Value) -> Reg> Finder<'_, F> {
    fn find(&mut self, operand: Operand, out: &mut Vec<Step<Input>>) -> bool {
        let value = match operand {
            Operand::Value(value) => value,
            Operand::Slot(slot, offset) => {
                out.push(Step::Input(Input::Slot(slot, offset)));
                return true;
            }
        };
        let (node, reg) = (&self.graph[value], (self.reg_of)(value));
        let position = node.detail as usize;
        let arrival = match self.arrivals.get(position).filter(|_| node.op == Op::Argument) {
            Some(&Some(Place::Register(reg))) => reg,
            Some(&Some(Place::Stack(offset))) => {
                let role = self.graph.signature.params[position].role;
                out.push(Step::Input(Input::Argument(offset as i64)));
                out.extend((!matches!(role, Role::ByValue { .. })).then_some(Step::LOAD));
                return true;
            }
            _ => Reg::NONE,
        };
        let data = reg.is_virtual().then(|| self.virtual_regs[reg.virtual_index()]);
        let (number, size) = match data.filter(|data| data.constant.is_none()) {
            Some(data) => (&mut self.value_numbers[reg.virtual_index()], data.size),
            None if arrival != Reg::NONE => (&mut self.argument_numbers[position], u8::MAX),
            None => return false,
        };
        if *number == 0 {
            self.values.push(Tracked { size: 0, is_int: node.ty.is_word(), arrival: Reg::NONE });
            *number = self.values.len() as u32;
        }
        // Values of several sizes may share a register.
        let tracked = &mut self.values[*number as usize - 1];
        tracked.size = tracked.size.max(size.min(node.ty.bytes().min(u8::MAX.into()) as u8));
        if arrival != Reg::NONE {
            tracked.arrival = arrival;
        }
        out.push(Step::Input(Input::Value(*number - 1)));
        true
    }
}
