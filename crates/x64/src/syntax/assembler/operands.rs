//! An instruction's operands, whichever syntax they were written in.

use iced_x86::{EncodingKind, Register, RoundingControl};
use sedge_asm::Result;
use sedge_asm::parse::{Cursor, Value};

use super::{catalogue, fail};

/// No instruction has more operands than this.
const MOST_OPERANDS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operand<'a> {
    Register(Register),
    Immediate(Value<'a>),
    Memory(Memory<'a>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Memory<'a> {
    pub segment: Register,
    pub base: Register,
    pub index: Register,
    /// The base-two logarithm of the index's scale.
    pub scale: u8,
    pub displacement: Value<'a>,
    /// The size in bytes, if the source states it.
    pub size: Option<usize>,
    /// Whether it is written as a mere expression, which a branch takes for its target.
    pub is_bare: bool,
}

/// All that follows a mnemonic.
#[derive(Clone, Debug, Default)]
pub(super) struct Operands<'a> {
    /// In Intel's order.
    pub list: Vec<Operand<'a>>,
    /// The encoding that a prefix such as `{vex}` asks for.
    pub encoding: Option<EncodingKind>,
    /// Whether the prefix `addr32` comes first.
    pub has_short_address: bool,
    pub mask: Register,
    pub is_zeroing: bool,
    /// How many lanes one element in memory is copied to.
    pub broadcast: Option<usize>,
    pub rounding: RoundingControl,
    pub suppresses_exceptions: bool,
}

impl<'a> Operands<'a> {
    /// Reads a list with commas, whose members `operand` reads, and what AVX-512 adds in braces.
    pub fn read(
        &mut self,
        cursor: &mut Cursor<'a>,
        mut operand: impl FnMut(&mut Cursor<'a>) -> Result<Operand<'a>>,
    ) -> Result<()> {
        let mut has_more = !cursor.is_at_end();
        while has_more {
            if self.list.len() == MOST_OPERANDS {
                fail!("too many operands");
            }
            if cursor.peek() != Some(b'{') {
                self.list.push(operand(cursor)?);
            }
            while cursor.eat(b'{') {
                let text = String::from_utf8_lossy(cursor.take_while(|byte| byte != b'}'));
                self.decorate(&text.trim().to_ascii_lowercase())?;
                cursor.expect(b'}')?;
            }
            has_more = cursor.eat(b',');
        }
        Ok(())
    }

    fn decorate(&mut self, text: &str) -> Result<()> {
        let register = catalogue::register(text.trim_start_matches('%'));
        match text {
            "z" => self.is_zeroing = true,
            "sae" => self.suppresses_exceptions = true,
            "rn-sae" => self.rounding = RoundingControl::RoundToNearest,
            "rd-sae" => self.rounding = RoundingControl::RoundDown,
            "ru-sae" => self.rounding = RoundingControl::RoundUp,
            "rz-sae" => self.rounding = RoundingControl::RoundTowardZero,
            _ if let Some(Ok(lanes)) = text.strip_prefix("1to").map(str::parse) => {
                self.broadcast = Some(lanes);
            }
            _ if let Some(mask) = register.filter(|&r| r.is_k() && r != Register::K0) => {
                self.mask = mask;
            }
            _ => fail!("unknown decoration `{{{text}}}`"),
        }
        Ok(())
    }

    /// The first operand that is memory.
    pub fn memory(&self) -> Option<&Memory<'a>> {
        self.list.iter().find_map(|operand| match operand {
            Operand::Memory(memory) => Some(memory),
            _ => None,
        })
    }
}

/// Reads a register's name, without any `%`.
pub(super) fn register(cursor: &mut Cursor) -> Option<Register> {
    cursor.attempt(|ahead| {
        let name = ahead.word()?;
        if !name.eq_ignore_ascii_case("st") {
            return catalogue::register(name).filter(|register| *register <= Register::TMM7);
        }
        if !ahead.eat(b'(') {
            return Some(Register::ST0);
        }
        let depth = ahead.take_while(|byte| byte.is_ascii_digit());
        let name = format!("st{}", String::from_utf8_lossy(depth));
        catalogue::register(&name).filter(|_| ahead.eat(b')'))
    })
}

/// The logarithm of a scale.
pub(super) fn scale(factor: i64) -> Result<u8> {
    match factor {
        1 | 2 | 4 | 8 => Ok(factor.ilog2() as u8),
        _ => fail!("a scale is 1, 2, 4 or 8, and not {factor}"),
    }
}

/// The size in bytes of a general register.
pub(super) fn general_size(register: Register) -> Option<usize> {
    let classes = [Register::is_gpr8, Register::is_gpr16, Register::is_gpr32, Register::is_gpr64];
    classes.iter().position(|is_member| is_member(register)).map(|log2| 1 << log2)
}
