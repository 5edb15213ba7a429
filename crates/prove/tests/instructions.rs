//! The meanings that the proofs rest on, against the processor: each row is encoded by Sedge, run
//! on samples, and compared with its meaning wherever that defines the result.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Arguments;
use sedge_codegen::encode::{Encoder, Input};
use sedge_codegen::mir::{self, Inst, Machine, Opcode, Reg, Span};
use sedge_dag::module::{Definition, SymbolData};
use sedge_dag::{Graph, IntCondition, Module};
use sedge_prove::formula::{Formula, sample};
use sedge_prove::term::Term;
use sedge_prove::x64::table::{Kind, Role, Row};
use sedge_prove::x64::{FLAGS, State, Table, bits, lane_width, widths};
use sedge_x64::{Condition, X64, reg};

const SAMPLES: usize = 48;
/// The words of a machine's state: these registers, then a word of memory, then the flags.
const REGISTERS: [Reg; 7] = [reg::RAX, reg::RCX, reg::RDX, reg::RSI, reg::RDI, reg::R8, reg::R9];
const XMM: [Reg; 2] = [reg::xmm(1), reg::xmm(2)];
const FIRST_OPERAND: usize = 3;
const MEMORY: usize = 7;
const FLAG_WORD: usize = 8;
/// The bits of carry, parity, zero, sign and overflow in that word.
const TESTED_FLAGS: u64 = 0x8c5;
type Words = [u64; 9];

fn table() -> Table {
    Table::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../x64/table")).unwrap()
}

/// Whether the processor's condition `code` holds for these flags.
fn holds(code: u8, flags: u64) -> bool {
    let flags_as_terms = FLAGS.map(|(_, bit)| Term::truth(flags >> bit & 1 != 0));
    let parity = (flags >> 2 ^ u64::from(code)) & 1;
    sedge_prove::x64::holds(code, &flags_as_terms).value().unwrap_or(parity.into()) != 0
}

struct Trial<'a> {
    row: &'a Row,
    inst: Inst,
    before: Words,
    /// The word that each of the meaning's names stands for.
    places: Vec<(&'static str, usize)>,
}

impl<'a> Trial<'a> {
    fn new(row: &'a Row, opcode: Opcode, width: u32, random: &mut fastrand::Rng) -> Self {
        let mut before: Words =
            std::array::from_fn(|_| (random.u128(..) << width | sample(random, width)) as u64);
        before[FLAG_WORD] = random.u64(..) & TESTED_FLAGS;
        let mut inst = Inst::new(opcode, (width / 8) as u8, &[]);
        inst.condition = random.u8(0..16);
        let mut places = vec![("rax", 0), ("rcx", 1), ("rdx", 2)];
        let (mut sources, mut results) = (["a", "b", "c"].into_iter(), ["r", "r2"].into_iter());
        for (index, operand) in row.operands.iter().enumerate() {
            if let Kind::Immediate(size) = operand.kind {
                let size = bits(size, if row.name == "mov_imm" { width } else { width.min(32) });
                inst.immediate = (sample(random, size) as i64) << (64 - size) >> (64 - size);
            }
            let Some(position) = operand.position.map(usize::from) else { continue };
            let may_be_memory = operand.memory.is_some() && !inst.regs.contains(&Reg::MEMORY);
            let in_memory = operand.kind == Kind::Memory
                || may_be_memory && row.name != "mov_imm" && random.bool();
            let place = if in_memory { MEMORY } else { FIRST_OPERAND + index };
            let count = if operand.role == Role::Tied { 2 } else { 1 };
            inst.regs[position..][..count].fill(*REGISTERS.get(place).unwrap_or(&Reg::MEMORY));
            if operand.role != Role::Use {
                places.push((results.next().unwrap(), place));
            }
            if matches!(operand.role, Role::Use | Role::Tied) {
                places.push((sources.next().unwrap(), place));
            }
        }
        if row.meaning.contains("address") {
            inst.displacement = random.i32(..);
            inst.scale = random.u8(0..4);
            inst.regs[Inst::BASE..].copy_from_slice(&[reg::R8, reg::R9]);
        } else if inst.regs.contains(&Reg::MEMORY) {
            inst.regs[Inst::BASE] = reg::RSP;
            inst.displacement = 8 * MEMORY as i32;
        }
        Self { row, inst, before, places }
    }

    fn place(&self, name: &str) -> Option<usize> {
        self.places.iter().find(|(known, _)| *known == name).map(|&(_, place)| place)
    }

    /// Whether the instruction is a division that would fault.
    fn faults(&self) -> bool {
        let width = 8 * u32::from(self.inst.width);
        let low = |place: usize| u128::from(self.before[place] << (64 - width) >> (64 - width));
        let signed = |bits: u128, width: u32| (bits << (128 - width)) as i128 >> (128 - width);
        match (self.row.name.as_str(), self.place("a").map(low)) {
            ("div", Some(divisor)) => low(2) >= divisor,
            ("idiv", Some(divisor)) => signed(low(2) << width | low(0), 2 * width)
                .checked_div(signed(divisor, width))
                .is_none_or(|quotient| signed(quotient as u128, width) != quotient),
            _ => false,
        }
    }

    fn inputs(&self) -> State {
        let word = |bits: u64| Term::constant(64, bits.into());
        let (mut state, flags) = (State::default(), self.before[FLAG_WORD]);
        for &(name, place) in &self.places {
            state.set(name, word(self.before[place]));
        }
        for (name, bit) in FLAGS {
            state.set(name, Term::truth(flags >> bit & 1 != 0));
        }
        state.set("cond", Term::truth(holds(self.inst.condition, flags)));
        state.set("i", word(self.inst.immediate as u64));
        let sum = self.before[5].wrapping_add(self.before[6] << self.inst.scale);
        state.set("address", word(sum.wrapping_add_signed(self.inst.displacement.into())));
        state
    }

    /// The words that the meaning gives, with `junk` wherever it leaves bits undefined.
    fn expected(&self, junk: u128) -> Words {
        let width = 8 * u32::from(self.inst.width);
        let written = self.inputs().run(self.row, width).unwrap().0;
        let formula = Formula::new(written.values());
        let values = formula.run(|_| junk);
        let mut after = self.before;
        if self.row.traits.iter().any(|name| name == "writes_flags") {
            after[FLAG_WORD] = junk as u64;
        }
        for (name, term) in &written {
            let value = values.of(term) as u64;
            if let Some(&(_, bit)) = FLAGS.iter().find(|(flag, _)| flag == name) {
                after[FLAG_WORD] = after[FLAG_WORD] & !(1 << bit) | value << bit;
            } else if let Some(place) = self.place(name) {
                let kept = if place == MEMORY { u64::MAX.unbounded_shl(width) } else { 0 };
                after[place] = after[place] & kept | value & !kept;
            }
        }
        after
    }

    fn check(&self, mut found: Words) {
        found[FLAG_WORD] &= TESTED_FLAGS;
        let (zeros, ones) = (self.expected(0), self.expected(u128::MAX));
        let agrees =
            (0..found.len()).all(|at| (found[at] ^ zeros[at]) & !(zeros[at] ^ ones[at]) == 0);
        let (name, inst, before) = (&self.row.name, self.inst, self.before);
        assert!(agrees, "{name} {inst:?}\nfrom {before:x?}\ngives {found:x?}\nnot   {zeros:x?}");
    }
}

fn encode(target: &X64, inst: Inst) -> Vec<u8> {
    let mut module = Module::default();
    let definition = Definition::Function(Box::default());
    let function = module.symbols.push(SymbolData { definition, ..SymbolData::default() });
    let mut mir = mir::Function::default();
    let insts = Span::push(&mut mir.insts, [inst, Inst::new(sedge_x64::op::RET, 0, &[])]);
    mir.layout = vec![mir.blocks.push(mir::BlockData { insts, ..Default::default() })];
    let input = Input { module: &module, function, graph: &Graph::default(), mir: &mir };
    let mut bytes = Encoder::default().encode(input, target).unwrap().chunks.swap_remove(0).bytes;
    assert_eq!(bytes.pop(), Some(0xc3));
    bytes
}

/// Runs each instruction with the stack pointer at its words, and gives the words afterwards. For
/// a vector instruction, `xmm1` and `xmm2` stand in for `rsi` and `rdi`.
fn run(trials: &[(Inst, Words)]) -> Vec<Words> {
    let target = &X64::new("x86-64-v3", "");
    let (mut code, mut data) = (String::new(), String::new());
    let list = |items: Vec<String>| items.join(",");
    for &(inst, before) in trials {
        let bytes = list(encode(target, inst).iter().map(u8::to_string).collect());
        let (enter, leave) = match inst.regs[0] == XMM[0] {
            true => ("movq %rsi, %xmm1; movq %rdi, %xmm2", "movq %xmm1, %rsi"),
            false => ("", ""),
        };
        writeln!(code, "enter_trial\n{enter}\n.byte {bytes}\n{leave}\nleave_trial").unwrap();
        writeln!(data, ".quad {}", list(before.iter().map(u64::to_string).collect())).unwrap();
    }
    let names = REGISTERS.map(|register| reg::name(register, 8));
    let moves = |make: fn(usize, &str) -> String| -> String {
        names.iter().enumerate().map(|(index, name)| make(8 * index, name)).collect()
    };
    let loads = moves(|offset, name| format!("mov {offset}(%rsp), %{name}\n"));
    let stores = moves(|offset, name| format!("mov %{name}, {offset}(%rsp)\n"));
    let size = size_of::<Words>() * trials.len();
    let program = format!(
        ".macro enter_trial\n{loads} add $64, %rsp\n popf\n lea -72(%rsp), %rsp\n.endm
         .macro leave_trial\n{stores} lea 72(%rsp), %rsp\n pushf\n add $8, %rsp\n.endm
         .globl _start\n_start: lea words(%rip), %rsp\n{code}
         mov $1, %eax\n mov $1, %edi\n lea words(%rip), %rsi\n mov ${size}, %edx\n syscall
         mov $60, %eax\n xor %edi, %edi\n syscall
         .data\nwords:\n{data}"
    );
    let folder = tempfile::tempdir().unwrap();
    let (source, executable) = (folder.path().join("trials.s"), folder.path().join("trials"));
    std::fs::write(&source, program).unwrap();
    let mut link = Command::new("cc");
    assert!(
        link.args(["-nostdlib", "-static", "-o"])
            .args([&executable, &source])
            .status()
            .unwrap()
            .success()
    );
    let output = Command::new(executable).output().unwrap();
    assert!(output.status.success() && output.stdout.len() == size, "{:?}", output.status);
    let words: Vec<u64> =
        output.stdout.as_chunks().0.iter().map(|&b| u64::from_le_bytes(b)).collect();
    words.as_chunks().0.to_vec()
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn host_has(feature: &str) -> bool {
    match feature {
        "sse" | "sse2" => true,
        "ssse3" => is_x86_feature_detected!("ssse3"),
        "sse4.1" => is_x86_feature_detected!("sse4.1"),
        "avx" => is_x86_feature_detected!("avx"),
        "bmi" => is_x86_feature_detected!("bmi1"),
        "bmi2" => is_x86_feature_detected!("bmi2"),
        "lzcnt" => is_x86_feature_detected!("lzcnt"),
        "movbe" => is_x86_feature_detected!("movbe"),
        "popcnt" => is_x86_feature_detected!("popcnt"),
        _ => panic!("no way to detect `{feature}`"),
    }
}

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
fn host_has(_feature: &str) -> bool {
    false
}

fn opcode(row: &Row) -> Opcode {
    let infos = X64::new("", "").inst_infos();
    Opcode(infos.iter().position(|info| info.name == row.name).unwrap() as u16)
}

fn check_scalar_rows(rows: &[Row]) {
    let (mut trials, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
    for row in rows {
        for width in widths(row) {
            let make = || Trial::new(row, opcode(row), width, &mut random);
            trials
                .extend(std::iter::repeat_with(make).filter(|trial| !trial.faults()).take(SAMPLES));
        }
    }
    assert!(trials.len() >= SAMPLES * rows.len());
    let inputs: Vec<_> = trials.iter().map(|trial| (trial.inst, trial.before)).collect();
    for (trial, found) in trials.iter().zip(run(&inputs)) {
        trial.check(found);
    }
}

/// Compares each lane in the low 64 bits.
fn check_vector_rows(rows: &[Row]) {
    let (mut inputs, mut shapes, mut random) =
        (Vec::new(), Vec::new(), fastrand::Rng::with_seed(1));
    for row in rows {
        let inst = Inst::new(opcode(row), 16, &[XMM[0], XMM[0], XMM[1]]);
        for index in 0..SAMPLES {
            let width = lane_width(row).unwrap_or(8 << (index % 4));
            let mut before = Words::default();
            for word in &mut before[FIRST_OPERAND..][..2] {
                let lanes = (0..64).step_by(width as usize);
                *word = lanes.map(|lowest| (sample(&mut random, width) as u64) << lowest).sum();
            }
            inputs.push((inst, before));
            shapes.push((row, width));
        }
    }
    for (((_, before), after), (row, width)) in inputs.iter().zip(run(&inputs)).zip(shapes) {
        for lowest in (0..64).step_by(width as usize) {
            let lane = |word: u64| Term::constant(width, (word >> lowest).into());
            let mut state = State::default();
            state.set("a", lane(before[FIRST_OPERAND]));
            state.set("b", lane(before[FIRST_OPERAND + 1]));
            let meant = state.run(row, width).unwrap().0["r"].resize(width).value();
            assert_eq!(lane(after[FIRST_OPERAND]).value(), meant, "{} of {before:x?}", row.name);
        }
    }
}

/// Makes a test of the rows that need the same features, which is ignored where they are missing.
fn main() {
    let mut groups: BTreeMap<(bool, Vec<String>), Vec<Row>> = BTreeMap::new();
    // The address of a symbol is for a linker to fill in.
    for row in table().0.into_values().filter(|row| row.name != "mov_address") {
        let needs = if row.needs.is_empty() { vec!["sse2".into()] } else { row.needs.clone() };
        groups.entry((row.widths.contains('x'), needs)).or_default().push(row);
    }
    let mut tests = vec![libtest_mimic::Trial::test("conditions_after_a_comparison", || {
        each_condition_reads_the_right_flags_after_a_comparison();
        Ok(())
    })];
    for ((is_vector, needs), rows) in groups {
        let (kind, features) = (if is_vector { "vector" } else { "scalar" }, needs.join("_and_"));
        let test =
            libtest_mimic::Trial::test(format!("{kind}_meanings_with_{features}"), move || {
                if is_vector {
                    check_vector_rows(&rows)
                } else {
                    check_scalar_rows(&rows)
                }
                Ok(())
            });
        tests.push(match needs.iter().find(|feature| !host_has(feature)) {
            Some(missing) => {
                test.with_kind(format!("needs x86-64 Linux with {missing}")).with_ignored_flag(true)
            }
            None => test,
        });
    }
    libtest_mimic::run(&Arguments::from_args(), tests).exit();
}

fn each_condition_reads_the_right_flags_after_a_comparison() {
    let (table, mut state) = (table(), State::default());
    let (a, b) = (Term::variable(64), Term::variable(64));
    state.set("a", a.clone());
    state.set("b", b.clone());
    let flags = state.run(&table.0["cmp"], 8).unwrap().0;
    let formula = Formula::new([&a, &b].into_iter().chain(flags.values()));
    for (x, y) in (0..=u8::MAX).flat_map(|x| (0..=u8::MAX).map(move |y| (x, y))) {
        let mut inputs = [x, y].into_iter();
        let values = formula.run(|_| inputs.next().unwrap().into());
        let word = FLAGS.iter().map(|&(name, bit)| (values.of(&flags[name]) as u64) << bit).sum();
        for condition in (1..14).map(IntCondition::from_code) {
            let order = if condition.is_signed() { (x as i8).cmp(&(y as i8)) } else { x.cmp(&y) };
            let found = holds(Condition::after_compare(condition) as u8, word);
            assert_eq!(found, condition.holds_for(order), "{condition:?} of {x} and {y}");
        }
    }
}
