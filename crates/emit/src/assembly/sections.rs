//! The directives that name sections.

use object::elf;
use sedge_dag::Result;

use super::{AssemblyWriter, string};
use crate::placement::SectionKey;

impl AssemblyWriter<'_> {
    /// Goes on at the next multiple of `align` in the section.
    pub(super) fn switch_to(&mut self, key: SectionKey, align: u64) -> Result<()> {
        if self.section.as_ref() != Some(&key) {
            self.section_directive(&key)?;
            self.section = Some(key);
        }
        if align > 1 {
            line!(self, format!("\t.p2align {}", align.ilog2()));
        }
        Ok(())
    }

    fn section_directive(&mut self, key: &SectionKey) -> Result<()> {
        if key.name.contains(&0) {
            return Err(key.refuse("has a zero byte in its name"));
        }
        let implied = SectionKey::named(key.name.clone());
        if *key == implied && matches!(&*key.name, b".text" | b".data" | b".bss") {
            line!(self, "\t", key.name);
            return Ok(());
        }
        let far = elf::SectionFlags(self.placement.architecture.far_section_flag);
        let letters = [
            ('a', key.has(elf::SHF_ALLOC)),
            ('w', key.has(elf::SHF_WRITE)),
            ('x', key.has(elf::SHF_EXECINSTR)),
            ('M', key.has(elf::SHF_MERGE)),
            ('S', key.has(elf::SHF_STRINGS)),
            ('T', key.has(elf::SHF_TLS)),
            ('R', key.has(elf::SHF_GNU_RETAIN)),
            ('l', key.has(far)),
            ('o', key.associated.is_some()),
            ('G', key.group.is_some()),
        ];
        let flags: String = letters.iter().filter(|each| each.1).map(|each| each.0).collect();
        let kind = match key.kind {
            elf::SHT_NOBITS => "nobits",
            elf::SHT_NOTE => "note",
            elf::SHT_INIT_ARRAY => "init_array",
            elf::SHT_FINI_ARRAY => "fini_array",
            elf::SHT_PREINIT_ARRAY => "preinit_array",
            _ => "progbits",
        };
        let mut details = format!(",\"{flags}\",@{kind}").into_bytes();
        if key.has(elf::SHF_MERGE) {
            details.extend(format!(",{}", key.entry_size).bytes());
        }
        if let Some(symbol) = key.associated {
            details.extend([b",", &self.names[symbol as usize][..]].concat());
        }
        if let Some(group) = &key.group {
            details.extend([&b","[..], &section_name(&group.signature)].concat());
            details.extend(if group.is_comdat { ",comdat" } else { "" }.bytes());
        }
        // The assembler takes sections of one name and group to be the same, unless told otherwise.
        let namesakes = *self.namesakes.entry(key.clone()).or_insert_with(|| {
            let like = SectionKey { group: key.group.clone(), ..implied };
            let count = self.namesake_counts.entry(like).or_default();
            std::mem::replace(count, *count + 1)
        });
        if namesakes != 0 {
            details.extend(format!(",unique,{namesakes}").bytes());
        }
        line!(self, "\t.section ", section_name(&key.name), details);
        Ok(())
    }
}

/// Unlike a symbol's name, that of a section or group is a string, with every escape.
fn section_name(name: &[u8]) -> Vec<u8> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
    if !name.is_empty() && name.iter().all(is_plain) { name.to_vec() } else { string(name) }
}
