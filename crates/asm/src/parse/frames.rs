//! The `.cfi_` directives, which say how to find the caller's frame.

use super::{Cursor, Parser, fail};
use crate::{Output, Result, Unwind};

impl Parser<'_> {
    /// Obeys a directive about frames, and says whether `name` is one.
    pub(super) fn frame_directive(&mut self, name: &str, cursor: &mut Cursor) -> Result<bool> {
        let change = match name.strip_prefix(".cfi_").unwrap_or_default() {
            "sections" => {
                cursor.take_rest();
                return Ok(true);
            }
            "escape" => {
                cursor.each(|cursor| {
                    let byte = cursor.constant(self.out)? as u8;
                    self.out.unwind(Unwind::Escape(byte));
                    Ok(())
                })?;
                return Ok(true);
            }
            "startproc" => {
                // `simple` leaves out the initial rules, which the directives then replace.
                cursor.eat_word("simple");
                Unwind::Start
            }
            "endproc" => Unwind::End,
            "signal_frame" => Unwind::SignalFrame,
            "negate_ra_state" => Unwind::ToggleSigned,
            "remember_state" => Unwind::RememberState,
            "restore_state" => Unwind::RestoreState,
            "def_cfa" => Unwind::Cfa(self.register(cursor)?, self.offset(cursor)?),
            "def_cfa_register" => Unwind::CfaRegister(self.register(cursor)?),
            "def_cfa_offset" => Unwind::CfaOffset(self.offset(cursor)?),
            "adjust_cfa_offset" => Unwind::AdjustCfaOffset(self.offset(cursor)?),
            "offset" => Unwind::Saved(self.register(cursor)?, self.offset(cursor)?),
            "rel_offset" => Unwind::SavedFromRegister(self.register(cursor)?, self.offset(cursor)?),
            "register" => Unwind::InRegister(self.register(cursor)?, self.register(cursor)?),
            "restore" => Unwind::Restored(self.register(cursor)?),
            "same_value" => Unwind::SameValue(self.register(cursor)?),
            "undefined" => Unwind::Undefined(self.register(cursor)?),
            _ => return Ok(false),
        };
        self.out.unwind(change);
        Ok(true)
    }

    /// Reads a register's name or number, and any comma after it.
    fn register(&mut self, cursor: &mut Cursor) -> Result<u16> {
        let number = match self.syntax.dwarf_register(cursor) {
            Some(number) => number.into(),
            None => cursor.constant(self.out)?,
        };
        cursor.eat(b',');
        u16::try_from(number).or_else(|_| fail!("there is no register {number}"))
    }

    fn offset(&mut self, cursor: &mut Cursor) -> Result<i32> {
        let offset = cursor.constant(self.out)?;
        i32::try_from(offset).or_else(|_| fail!("the offset {offset} is too large"))
    }
}
