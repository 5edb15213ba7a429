//! A reference interpreter for the graph, which also says when a program's behaviour is undefined.
//!
//! It runs graphs as the lowering makes them, with nothing folded or rewritten, so it shares only
//! the readers, the lowering and the meaning of each operation with the compiler that it judges.
//! It is stricter than LLVM in one way: a result may not depend on an undefined value at all.

mod frame;
mod memory;

use std::collections::HashMap;

use sedge_dag::eval::Lane;
use sedge_dag::module::{Data, Definition, Options};
use sedge_dag::{Graph, Module, Symbol};
use sedge_llvm::{Lowerer, Settings};
use sedge_x64::X64;

use self::memory::Memory;

/// How many nodes a program may run, and how deeply it may call.
const MAX_STEPS: u64 = 2_000_000;
const MAX_DEPTH: u32 = 100;

/// Why a program has no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It could not be read.
    Invalid(String),
    Undefined(&'static str),
    /// It does something that the interpreter cannot.
    Unsupported(String),
    /// An exception, with this address, is on its way up.
    Thrown(u64),
}

/// The lanes of a value; a scalar has one.
type Lanes = Vec<Lane>;

/// What the function `entry` of the LLVM module `input` returns. It takes nothing.
pub fn interpret(input: &[u8], entry: &str) -> Result<u64, Stop> {
    let invalid = |error: &dyn std::fmt::Display| Stop::Invalid(error.to_string());
    let source = sedge_llvm::Module::open(input, "program").map_err(|error| invalid(&error))?;
    let settings = Settings {
        options: Options { verbatim: true, ..Options::default() },
        ..Settings::default()
    };
    let (module, map) =
        sedge_llvm::lower_module(&source, &settings).map_err(|error| invalid(&error))?;
    let (mut lowerer, target, mut graphs) = (Lowerer::default(), X64::new("", ""), HashMap::new());
    for function in module.symbols.keys().filter(|&symbol| module.function(symbol).is_some()) {
        lowerer.read(&source, &module, function).map_err(|error| invalid(&error))?;
        let graph: &mut Graph = graphs.entry(function).or_default();
        lowerer
            .lower(&source, &map, &module, &target, function, graph)
            .map_err(|error| invalid(&error))?;
    }

    let mut machine =
        Machine { module: &module, graphs: &graphs, memory: Memory::default(), steps: 0, depth: 0 };
    machine.place_symbols()?;
    let entry = module.symbols.iter().find(|(_, data)| *data.name == *entry.as_bytes());
    let entry = entry.ok_or_else(|| invalid(&"there is no function to run"))?.0;
    match &machine.call(entry, Vec::new())?[..] {
        [result] => word(result),
        _ => Err(invalid(&"the function to run must return one integer")),
    }
}

/// A scalar that must not be poison.
fn word(value: &[Lane]) -> Result<u64, Stop> {
    let lane =
        value[0].as_ref().ok_or(Stop::Undefined("a use of poison or of an undefined value"))?;
    Ok(lane.iter_u64_digits().next().unwrap_or(0))
}

fn from_word(word: u64) -> Lanes {
    vec![Some(word.into())]
}

fn address_of(symbol: Symbol) -> u64 {
    Memory::address(symbol.as_u32() as usize)
}

struct Machine<'a> {
    module: &'a Module,
    graphs: &'a HashMap<Symbol, Graph>,
    memory: Memory,
    steps: u64,
    depth: u32,
}

impl Machine<'_> {
    /// Gives each symbol the allocation of its own number.
    fn place_symbols(&mut self) -> Result<(), Stop> {
        for symbol in self.module.symbols.values() {
            let Definition::Variable { contents, is_constant } = &symbol.definition else {
                self.memory.allocate(0, None)?;
                continue;
            };
            let address = self.memory.allocate(contents.size, Some(0))?;
            self.initialize(address, contents)?;
            if *is_constant {
                self.memory.make_constant(address);
            }
        }
        Ok(())
    }

    fn initialize(&mut self, address: u64, contents: &Data) -> Result<(), Stop> {
        let set = |bytes: &[u8]| bytes.iter().copied().map(Some).collect::<Vec<_>>();
        for (offset, bytes) in contents.bytes.runs() {
            self.memory.write(address + offset, &set(bytes))?;
        }
        contents.references.iter().try_for_each(|reference| {
            let target = address_of(reference.target).wrapping_add_signed(reference.addend);
            let value = target.wrapping_sub(reference.base.map_or(0, address_of)).to_le_bytes();
            self.memory.write(address + reference.offset, &set(&value[..reference.size.into()]))
        })
    }

    fn symbol_at(&self, address: u64) -> Result<Symbol, Stop> {
        let index = Memory::index(address);
        if index < self.module.symbols.len() && address == Memory::address(index) {
            return Ok(Symbol::from_u32(index as u32));
        }
        Err(Stop::Undefined("a jump or call to something that is not code"))
    }

    fn call(&mut self, function: Symbol, arguments: Vec<Lanes>) -> Result<Vec<Lanes>, Stop> {
        let Some(graph) = self.graphs.get(&function) else {
            return self.call_library(&self.module.symbols[function].name, &arguments);
        };
        if self.depth == MAX_DEPTH {
            return Err(Stop::Unsupported("calls this deep".into()));
        }
        self.depth += 1;
        let results = frame::run(self, graph, arguments);
        self.depth -= 1;
        results
    }

    /// The routines that throwing and catching need, and `memcmp`.
    fn call_library(&mut self, name: &[u8], arguments: &[Lanes]) -> Result<Vec<Lanes>, Stop> {
        match (name, arguments) {
            (b"__cxa_allocate_exception", [size]) => {
                Ok(vec![from_word(self.memory.allocate(word(size)?, None)?)])
            }
            (b"__cxa_throw", [exception, _, _]) | (b"_Unwind_Resume", [exception]) => {
                Err(Stop::Thrown(word(exception)?))
            }
            (b"__cxa_begin_catch", [exception]) => Ok(vec![from_word(word(exception)?)]),
            (b"__cxa_end_catch", []) => Ok(Vec::new()),
            (b"memcmp", [a, b, size]) => {
                let order = self.memory.compare(word(a)?, word(b)?, word(size)?)?;
                Ok(vec![from_word((order as u32).into())])
            }
            _ => Err(Stop::Unsupported(format!("a call of `{}`", String::from_utf8_lossy(name)))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(body: &str) -> Result<u64, Stop> {
        interpret(format!("define i64 @f() {{\n{body}\n}}").as_bytes(), "f")
    }

    #[test]
    fn bytes_of_a_store_are_seen_by_an_overlapping_load() {
        let body = "%p = alloca i64\nstore <4 x i16> <i16 1, i16 2, i16 3, i16 4>, ptr %p
            %q = getelementptr i8, ptr %p, i64 1\n%v = load i24, ptr %q, align 1
            %r = zext i24 %v to i64\nret i64 %r";
        assert_eq!(run(body), Ok(0x0200));
    }

    #[test]
    fn poison_is_harmless_until_it_is_used() {
        let poison = "%s = shl i64 1, 64\n";
        assert_eq!(run(&format!("{poison}%r = select i1 true, i64 7, i64 %s\nret i64 %r")), Ok(7));
        assert!(matches!(run(&format!("{poison}ret i64 %s")), Err(Stop::Undefined(_))));
    }

    #[test]
    fn undefined_behaviour_is_reported() {
        for body in [
            "%r = udiv i64 1, 0\nret i64 %r",
            "%r = add nsw i64 9223372036854775807, 1\nret i64 %r",
            "%p = alloca i32\n%r = load i64, ptr %p, align 4\nret i64 %r",
            "%p = alloca i64\n%r = load i64, ptr %p\nret i64 %r",
            "%p = alloca [9 x i8], align 8\n%q = getelementptr i8, ptr %p, i64 1\nstore i64 0, ptr %q\nret i64 0",
            "unreachable",
        ] {
            assert!(matches!(run(body), Err(Stop::Undefined(_))), "{body}");
        }
    }
}
