//! Reads the text of a small graph, whose form [`Sequence::select`](super::Sequence::select) gives.

use std::collections::BTreeMap;

use sedge_dag::{Access, Builder, Flags, IntCondition, Node, Op, Type, Value, has_valid_types};

/// Builds the graph that a text describes.
pub(super) struct Reader<'a> {
    builder: Builder<'a>,
    width: u32,
    words: std::iter::Peekable<std::str::SplitWhitespace<'a>>,
    /// The parameters, the slot and the load, by their words.
    known: BTreeMap<&'a str, Value>,
}

impl<'a> Reader<'a> {
    /// Gives the names of the parameters.
    pub fn read(builder: Builder, text: &str, width: u32) -> Result<Vec<String>, String> {
        let spaced = text.replace('(', " ( ").replace(')', " ) ");
        let words = spaced.split_whitespace().peekable();
        Reader { builder, width, words, known: BTreeMap::new() }.graph()
    }

    fn graph(mut self) -> Result<Vec<String>, String> {
        let is_letter =
            |word: &&str| matches!(word.as_bytes(), [b'a'..=b'z'] | [b'a'..=b'z', b':', ..]);
        let letters = self.words.clone().filter(is_letter);
        let mut names: Vec<_> =
            letters.map(|word| if word == "m" { "p:64" } else { word }).collect();
        names.sort_unstable();
        names.dedup();
        let types: Vec<_> = names.iter().map(|name| self.split(name).1).collect();
        let unknowns: Vec<_> = types.iter().map(|&ty| self.builder.undef(ty)).collect();
        let params = self.pass_on(&unknowns);
        self.known.extend(names.iter().copied().zip(params));
        let mut results = Vec::new();
        while self.words.peek().is_some() {
            results.push(self.expression()?);
        }
        self.pass_on(&results);
        self.builder.unreachable();
        self.builder.finish();
        Ok(names.into_iter().map(str::to_owned).collect())
    }

    /// Jumps to a new block, and gives its parameters.
    fn pass_on(&mut self, values: &[Value]) -> Vec<Value> {
        let block = self.builder.new_block();
        self.builder.jump(block, values);
        self.builder.begin_block(block);
        values.iter().map(|&value| self.builder.param(self.builder.ty(value))).collect()
    }

    fn split(&self, word: &'a str) -> (&'a str, Type) {
        let (name, width) = word.split_once(':').unwrap_or((word, ""));
        (name, Type::int(width.parse().unwrap_or(self.width)))
    }

    fn word(&mut self) -> Result<&'a str, String> {
        self.words.next().ok_or_else(|| "the text ends too soon".into())
    }

    fn expression(&mut self) -> Result<Value, String> {
        let word = self.word()?;
        let value = match self.split(word) {
            _ if let Some(&value) = self.known.get(word) => return Ok(value),
            ("(", _) => return self.node(),
            ("m", ty) => self.load(ty, self.known["p:64"])?,
            ("slot", _) => self.builder.temporary(64, 16),
            (number, ty) => {
                let number: i64 = number.parse().map_err(|_| format!("`{word}` means nothing"))?;
                self.builder.signed_int(ty, number)
            }
        };
        self.known.insert(word, value);
        Ok(value)
    }

    fn load(&mut self, ty: Type, address: Value) -> Result<Value, String> {
        let load = self.builder.load(ty, address, Access::aligned(1));
        self.known.insert("load", load).map_or(Ok(load), |_| Err("there are two loads".into()))
    }

    fn node(&mut self) -> Result<Value, String> {
        let word = self.word()?;
        let (head, given) = self.split(word);
        let (name, detail) = head.split_once('.').unwrap_or((head, ""));
        let op = *Op::ALL.iter().find(|op| op.name() == name).ok_or(format!("no `{name}`"))?;
        let mut operands = Vec::new();
        while self.words.next_if_eq(&")").is_none() {
            operands.push(self.expression()?);
        }
        if let (Op::Load, &[address]) = (op, &operands[..]) {
            return self.load(given, address);
        }
        let types: Vec<_> = operands.iter().map(|&operand| self.builder.ty(operand)).collect();
        let is_conversion = matches!(op, Op::ZExt | Op::SExt | Op::Trunc);
        let candidates =
            if is_conversion { vec![given] } else { [&types[..], &[Type::I1]].concat() };
        let mut nodes = candidates.into_iter().map(|ty| Node::new(op, ty, &operands));
        let node = nodes.find(|node| has_valid_types(self.builder.graph, node, &types));
        let node = node.ok_or(format!("`{word}` is ill-typed"))?;
        let is_named = |code: &u32| {
            format!("{:?}", IntCondition::from_code(*code)).eq_ignore_ascii_case(detail)
        };
        let code = (1..7).chain(10..14).find(is_named).unwrap_or(0);
        let flags = Flags::from_name(&detail.to_uppercase()).unwrap_or(Flags::empty());
        Ok(self.builder.add_as_is(node.with_flags(flags).with_detail(code)))
    }
}
