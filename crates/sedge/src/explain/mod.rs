//! Recording what each pass makes of one function, for the [page] that shows it.

mod page;
mod pictures;

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use sedge_codegen::mir::Holder;
use sedge_dag::trace::{LOCATION_MARK, Trace};
use sedge_dag::{Graph, Location, Module, Value};

use crate::error::Failure;
use crate::input::Destination;
use crate::passes::{Form, Job, Pass, Workspace};
use crate::{Compiler, Error, ErrorKind, Input};

pub(crate) struct Explanation {
    function: Vec<u8>,
    record: Mutex<Record>,
}

/// All that the page shows.
#[derive(Default)]
struct Record {
    columns: Vec<Column>,
    /// The least origin on each line of the input that has any, in order.
    origins: Vec<u32>,
    rules: Vec<(&'static str, Line)>,
    times: Vec<(&'static str, Duration)>,
    blocks: Vec<pictures::Block>,
    /// The first slot that the allocator made.
    first_spill: usize,
    ranges: Vec<pictures::Range>,
}

/// The function after some pass.
struct Column {
    title: &'static str,
    summary: &'static str,
    lines: Vec<Line>,
}

#[derive(Clone, PartialEq)]
struct Line {
    text: String,
    /// The same for all that came from one line of the input; zero if that is unknown.
    origin: u32,
}

impl Compiler<'_> {
    /// A self-contained HTML page that shows `function` at each stage of compiling `input`.
    pub fn explain<'i>(
        mut self,
        input: impl Into<Input<'i>>,
        function: impl AsRef<[u8]>,
    ) -> Result<String, Error> {
        let function = function.as_ref().to_vec();
        self.explanation = Some(Box::new(Explanation { function, record: Mutex::default() }));
        // Trees that were built have no text to show until they are printed.
        let input = input.into();
        let printed = input.trees().map(|trees| (trees.to_string(), trees.name()));
        let input = printed.as_ref().map_or(input, |(text, name)| Input::new(text, name));
        self.open(input, Destination::Linker, |mut opened| {
            opened.module.options.assembly_dialect = self.assembly_dialect(&opened);
            let (module, architecture) = (&opened.module, opened.family.architecture);
            let traced = module.trace.as_ref().map(|trace| trace.function);
            let Some(function) = traced.filter(|&it| module.function(it).is_some()) else {
                let message = format!(
                    "{}: the middle end has removed the function, as nothing calls it any more",
                    opened.name
                );
                return Err(Error::new(ErrorKind::Invalid, message));
            };
            let names = self
                .step(opened.name, "emit", || sedge_emit::reference_names(module, architecture))?;
            self.compile_one(&opened, function, &names)
        })?;
        let Explanation { function, record } = *self.explanation.expect("it was set above");
        let record = record.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(page::write(&String::from_utf8_lossy(&function), &record))
    }
}

impl Explanation {
    /// Has `module`, from the file `file`, trace the function.
    pub fn begin(&self, module: &mut Module, file: &str) -> Result<(), Error> {
        let mut defined = module.symbols.keys().filter(|&it| module.function(it).is_some());
        let Some(function) = defined.find(|&it| *module.symbols[it].name == *self.function) else {
            let message =
                format!("{file} defines no function `{}`", String::from_utf8_lossy(&self.function));
            return Err(Error::new(ErrorKind::Invalid, message));
        };
        (module.trace, module.debug) = (Some(Trace::new(function)), None);
        Ok(())
    }

    /// Runs `pass`, and records what it does if the job is the traced function's.
    #[cold]
    pub fn run(&self, pass: &Pass, job: &Job<'_>, work: &mut Workspace) -> Result<(), Failure> {
        let start = Instant::now();
        pass.run(job, work)?;
        let (time, rules) = (start.elapsed(), job.module.trace.as_ref().map(Trace::take_rules));
        if job.module.traces(job.function) {
            let mut record = self.record.lock().unwrap_or_else(PoisonError::into_inner);
            record.times.push((pass.name(), time));
            record.add_column(pass, job, work);
            for (origin, rule) in rules.into_iter().flatten() {
                let line = Line { text: rule.into(), origin: record.line_of(origin) };
                record.rules.push((pass.name(), line));
            }
        }
        Ok(())
    }
}

impl Record {
    fn add_column(&mut self, pass: &Pass, job: &Job<'_>, work: &Workspace) {
        let (mut title, mut summary) = (pass.name(), pass.summary());
        let graph = if pass.makes == Form::Graph { &work.graph } else { &work.legal_graph };
        let lines = match (title, pass.makes) {
            ("read", _) => {
                (title, summary) = ("input", "the function as it was read");
                let lines = job.front_end.listing(job, work);
                self.origins = lines.iter().map(|line| line.0).filter(|&it| it != 0).collect();
                lines.into_iter().map(|(origin, text)| Line { text, origin }).collect()
            }
            ("encode", _) => {
                (title, summary) = ("assembly", "what is written");
                self.blocks = pictures::blocks(&work.mir);
                self.assembly_lines(&String::from_utf8_lossy(&work.text.main), graph)
            }
            (_, Form::Opaque) => return,
            (_, form) => {
                let line = |text: &str| {
                    let (text, location) = split_location(text);
                    let origin = match form {
                        Form::Machine => self.origin_of_instruction(graph, location),
                        _ => self.line_of(graph.place(location).line),
                    };
                    Line { text, origin }
                };
                format!("{:#}", pass.dump(job, work)).lines().map(line).collect()
            }
        };
        match title {
            "select" => self.first_spill = work.mir.slots.len(),
            "allocate" => self.add_ranges(job, work),
            _ => {}
        }
        if self.columns.last().is_none_or(|last| last.lines != lines) {
            self.columns.push(Column { title, summary, lines });
        }
    }

    /// In assembly, a location has a line of its own, before the instructions that have it.
    fn assembly_lines(&self, text: &str, graph: &Graph) -> Vec<Line> {
        let mut origin = 0;
        let lines = text.lines().filter_map(|line| {
            if line.starts_with(LOCATION_MARK) {
                origin = self.origin_of_instruction(graph, split_location(line).1);
                return None;
            }
            let is_instruction = line.starts_with('\t') && !line.starts_with("\t.");
            Some(Line { text: line.into(), origin: if is_instruction { origin } else { 0 } })
        });
        lines.collect()
    }

    fn add_ranges(&mut self, job: &Job<'_>, work: &Workspace) {
        let mut all = work.mir.occupancy(job.target, self.first_spill);
        all.sort_by_key(|range| range.holder);
        let ranges = all.iter().map(|range| pictures::Range {
            holder: match range.holder {
                Holder::Register(reg) => job.target.register_name(reg).into(),
                Holder::Spill(slot) => slot.to_string(),
            },
            is_spill: matches!(range.holder, Holder::Spill(_)),
            lines: range.from..range.to,
            origin: self.origin_of_instruction(&work.legal_graph, range.location),
        });
        self.ranges = ranges.collect();
    }

    /// The location of a machine instruction is one more than the number of its node.
    fn origin_of_instruction(&self, graph: &Graph, location: Location) -> u32 {
        let node = location.0.checked_sub(1).map(Value::from_u32);
        node.map_or(0, |node| self.line_of(graph.place(graph.location(node)).line))
    }

    /// The origin that stands for the line of input that `origin` is on.
    fn line_of(&self, origin: u32) -> u32 {
        let earlier = &self.origins[..self.origins.partition_point(|&least| least <= origin)];
        earlier.last().copied().unwrap_or(0)
    }
}

/// A line of a dump without its location, and that.
fn split_location(line: &str) -> (String, Location) {
    let Some((before, rest)) = line.rsplit_once(LOCATION_MARK) else {
        return (line.into(), Location::default());
    };
    let after = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let number = rest[..rest.len() - after.len()].parse().unwrap_or(0);
    (format!("{before}{after}"), Location(number))
}
