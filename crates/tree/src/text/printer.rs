//! Printing a module as text that parses back, and then prints the same.

use std::fmt::{self, Display, Formatter, Write};

use hashbrown::HashMap;

use super::VERSION;
use super::lexer::is_name_letter;
use crate::function::{NodeId, Table};
use crate::module::{Item, ItemKind};
use crate::{
    Access, Call, Coeffect, Convention, Datum, Effect, Function, Label, Module, Op, Overflow,
    Promise, Register, Rounding, Signature, Symbol, TrapAction, TrapHead, Type, Variable,
};

/// The bits of what `nan` stands for.
pub(super) const PLAIN_NAN: u64 = 0x7ff8 << 48;
/// A tree of more nodes than this, or with statements in it, takes several lines.
const MAX_NODES_ON_LINE: u32 = 12;
/// Deeper trees are indented no further, so that text grows in step with them.
const MAX_INDENT: usize = 32;

/// Bytes in quotes.
struct Quoted<'a>(&'a [u8]);

/// A name, in quotes if it needs them.
struct Spelled<'a>(&'a str);

/// The attributes of something, each already as text.
#[derive(Default)]
struct Attributes(Vec<String>);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for chunk in self.0.utf8_chunks() {
            for letter in chunk.valid().chars() {
                match letter {
                    '"' | '\\' => write!(f, "\\{letter}")?,
                    '\n' => f.write_str("\\n")?,
                    _ if letter.is_ascii_control() => write!(f, "\\{:02x}", letter as u8)?,
                    _ => f.write_char(letter)?,
                }
            }
            chunk.invalid().iter().try_for_each(|byte| write!(f, "\\{byte:02x}"))?;
        }
        f.write_char('"')
    }
}

impl Display for Spelled<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match !self.0.is_empty() && self.0.chars().all(is_name_letter) {
            true => f.write_str(self.0),
            false => Quoted(self.0.as_bytes()).fmt(f),
        }
    }
}

impl Attributes {
    fn flag(mut self, key: &str, is_set: bool) -> Self {
        self.0.extend(is_set.then(|| key.into()));
        self
    }

    fn values(mut self, key: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        self.0.extend(values.into_iter().map(|value| format!("{key}={value}")));
        self
    }

    fn unless<T: Display + PartialEq>(self, key: &str, value: T, default: T) -> Self {
        self.values(key, (value != default).then_some(value))
    }

    fn signature(self, signature: &Signature, module: &Module) -> Self {
        let name = module.convention_names().nth(signature.convention.0.into()).unwrap_or("");
        let name = (signature.convention != Convention::C).then_some(Spelled(name));
        let this = self.values("convention", name).values("raises", &*signature.raises);
        Promise::ALL.iter().fold(this, |this, &it| this.flag(it.word(), signature.promises(it)))
    }

    fn call(self, call: &Call) -> Self {
        self.flag("tail", call.tail).values("variadic", call.variadic).unless("tag", call.tag, 0)
    }

    fn access(self, access: &Access) -> Self {
        let this = self.unless("region", access.region, 0).unless("align", access.align, 0);
        let this = this.flag("immutable", access.immutable).flag("volatile", access.volatile);
        this.flag("atomic", access.atomic)
    }
}

impl Display for Attributes {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { Ok(()) } else { write!(f, " [{}]", self.0.join(" ")) }
    }
}

/// The items within parentheses.
fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("({})", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" "))
}

fn typed(text: impl Display, ty: Option<Type>) -> String {
    ty.map_or_else(|| text.to_string(), |ty| format!("{text}:{ty}"))
}

fn float(number: f64) -> String {
    match number.to_bits() {
        PLAIN_NAN => "nan".into(),
        bits if number.is_nan() => format!("0f{bits:016x}"),
        _ => format!("{number:?}"),
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "sedge tree {VERSION}")?;
        self.print_declarations(f)?;
        self.items.iter().try_for_each(|item| self.print_item(item, f))
    }
}

impl Module {
    fn spell(&self, symbol: Symbol) -> String {
        format!("@{}", Spelled(self.symbol_name(symbol)))
    }

    fn spell_register(&self, register: Register) -> Spelled<'_> {
        Spelled(self.pinned.get(register.0 as usize).map_or("", |name| name))
    }

    fn print_declarations(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let registers = |names: &[String]| list(names.iter().map(|name| Spelled(name)));
        if !self.pinned.is_empty() {
            writeln!(f, "(pinned {}", &registers(&self.pinned)[1..])?;
        }
        for (name, rules) in &self.conventions {
            let attributes = Attributes::default().values("stack_align", rules.stack_align);
            let attributes = attributes
                .flag("callee_pops", rules.callee_pops)
                .flag("keeps_roots", rules.keeps_roots);
            let lists =
                [&rules.arguments, &rules.results, &rules.preserved].map(|it| registers(it));
            writeln!(f, "(convention {}{attributes} {})", Spelled(name), lists.join(" "))?;
        }
        if let Some(stack) = &self.trap_stack {
            let head = match stack.head {
                TrapHead::In(register) => self.spell_register(register).to_string(),
                TrapHead::At(register, offset) => {
                    format!("({} {offset})", self.spell_register(register))
                }
                TrapHead::Global(symbol, offset) => format!("({} {offset})", self.spell(symbol)),
            };
            let (size, link, code, exception) =
                (stack.size, stack.link, stack.code, Spelled(&stack.exception));
            writeln!(f, "(trap_stack [size={size} link={link} code={code}] {head} {exception})")?;
        }
        for &(failure, routine) in &self.failure_routines {
            writeln!(f, "(on_failure {failure} {})", self.spell(routine))?;
        }
        Ok(())
    }

    fn print_item(&self, item: &Item, f: &mut Formatter<'_>) -> fmt::Result {
        let section = item.placement.section.as_ref().map(|name| Quoted(name.as_bytes()));
        let attributes = Attributes::default()
            .flag("export", item.placement.is_exported)
            .values("section", section);
        let name = self.spell(item.symbol);
        match &item.kind {
            ItemKind::Import(signature) => {
                let (params, results) = (list(&*signature.params), list(&*signature.results));
                write!(
                    f,
                    "\n(import {name}{} {params} {results}",
                    attributes.signature(signature, self)
                )?;
            }
            ItemKind::Data(data) => {
                let attributes =
                    attributes.flag("constant", data.constant).unless("align", data.align, 8);
                write!(f, "\n(data {name}{attributes}")?;
                for (index, datum) in data.contents.iter().enumerate() {
                    let gap = if index % 8 == 7 { "\n  " } else { " " };
                    write!(f, "{gap}{}", self.spell_datum(datum))?;
                }
            }
            ItemKind::Function(function) => {
                write!(f, "\n(function {name}{}", attributes.signature(&function.signature, self))?;
                // An extension that cannot be lowered is shown as such, and does not parse.
                let expanded = function.expanded();
                Printer::new(self, expanded.as_deref().unwrap_or(function)).print(f)?;
            }
        }
        f.write_str(")\n")
    }

    fn spell_datum(&self, datum: &Datum) -> String {
        match *datum {
            Datum::Int(number, ty) => typed(number, (ty != Type::I64).then_some(ty)),
            Datum::Float(number, ty) => typed(float(number), (ty != Type::F64).then_some(ty)),
            Datum::Bytes(ref bytes) => Quoted(bytes).to_string(),
            Datum::Address(symbol, 0) => self.spell(symbol),
            Datum::Address(symbol, offset) => format!("(address {} {offset})", self.spell(symbol)),
            Datum::Relative(symbol) => format!("(relative {})", self.spell(symbol)),
            Datum::Zeros(count) => format!("(zeros {count})"),
            Datum::Align(align) => format!("(align {align})"),
            Datum::Symbol(symbol) => format!("(symbol {})", self.spell(symbol)),
            Datum::ExportedSymbol(symbol) => format!("(symbol [export] {})", self.spell(symbol)),
        }
    }
}

/// Prints one function.
struct Printer<'a> {
    module: &'a Module,
    function: &'a Function,
    /// How many nodes each tree has, as far as that matters.
    sizes: Table<u32>,
    /// The number of each variable and label among its namesakes, in the order of their printing.
    numbers: HashMap<(char, u32), u32>,
    namesakes: HashMap<(char, &'a str), u32>,
}

/// What is left to print.
enum Step {
    /// A tree with this indentation, on a line of its own or not.
    Tree(NodeId, usize, bool),
    Close(NodeId),
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, function: &'a Function) -> Self {
        let mut sizes = Table::default();
        sizes.reset(function.nodes.len(), 0);
        for (id, node) in function.nodes.iter() {
            let is_long = matches!(
                node.op,
                Op::Let(_)
                    | Op::Var(_)
                    | Op::Loop
                    | Op::Switch
                    | Op::Catch
                    | Op::RecursiveCatch
                    | Op::Try
            );
            let children = function.children(id).iter().map(|&child| sizes[child]);
            sizes[id] = children.fold(if is_long { u32::MAX } else { 1 }, u32::saturating_add);
        }
        Self { module, function, sizes, numbers: HashMap::new(), namesakes: HashMap::new() }
    }

    fn print(mut self, f: &mut Formatter<'_>) -> fmt::Result {
        let function = self.function;
        let params = list(function.params.iter().map(|&param| self.binder(param)));
        write!(f, " {params} {}", list(&*function.signature.results))?;
        let body = self.spliced(&function.root).iter().rev();
        let mut steps: Vec<Step> = body.map(|&tree| Step::Tree(tree, 1, true)).collect();
        while let Some(step) = steps.pop() {
            match step {
                Step::Tree(node, indent, starts_line) => {
                    match starts_line {
                        true => write!(f, "\n{:1$}", "", 2 * indent.min(MAX_INDENT))?,
                        false => f.write_char(' ')?,
                    }
                    if let Some(leaf) = self.leaf(function.op(node)) {
                        f.write_str(&leaf)?;
                        continue;
                    }
                    write!(f, "({}{}", function.op(node).word(), self.head(function.op(node)))?;
                    steps.push(Step::Close(node));
                    self.plan_children(node, indent, &mut steps);
                }
                Step::Close(node) => {
                    if let Op::Jump(labels) = function.op(node) {
                        labels.iter().try_for_each(|&label| write!(f, " {}", self.label(label)))?;
                    }
                    f.write_char(')')?;
                }
            }
        }
        Ok(())
    }

    fn plan_children(&self, node: NodeId, indent: usize, steps: &mut Vec<Step>) {
        let (op, children) = (self.function.op(node), self.function.children(node));
        let is_long = |node: NodeId| self.sizes[node] > MAX_NODES_ON_LINE;
        let (operands, body) = match op.body_position() {
            Some(position) => (&children[..position], self.spliced(&children[position])),
            None => (children, &[][..]),
        };
        for (index, &tree) in body.iter().enumerate().rev() {
            // A chain of bindings reads as a list of them.
            let is_binding = |op: &Op| matches!(op, Op::Let(_) | Op::Var(_));
            let goes_on = is_binding(op)
                && is_binding(self.function.op(tree))
                && index == 0
                && body.len() == 1;
            steps.push(Step::Tree(tree, indent + usize::from(!goes_on), is_long(node)));
        }
        for (index, &tree) in operands.iter().enumerate().rev() {
            let stays = index == 0 && !is_long(tree) && !matches!(op, Op::Seq);
            steps.push(Step::Tree(tree, indent + 1, is_long(node) && !stays));
        }
    }

    /// The trees that stand for a body.
    fn spliced(&self, body: &'a NodeId) -> &'a [NodeId] {
        match (self.function.op(*body), self.function.children(*body)) {
            (Op::Seq, trees) if trees.len() != 1 => trees,
            _ => std::slice::from_ref(body),
        }
    }

    fn leaf(&mut self, op: &Op) -> Option<String> {
        Some(match *op {
            Op::Int(number, ty) => typed(number, ty),
            Op::Float(number, ty) => typed(float(number), ty),
            Op::Bool(holds) => holds.to_string(),
            Op::Address(symbol) => self.module.spell(symbol),
            Op::Get(variable) => self.variable(variable),
            _ => return None,
        })
    }

    /// All that stands between the word of `op` and its children.
    fn head(&mut self, op: &Op) -> String {
        let (module, none) = (self.module, Attributes::default());
        match op {
            Op::Convert(_, ty) | Op::Vector(ty) => format!(" {ty}"),
            Op::ToInt(ty, rounding, overflow) | Op::ToUInt(ty, rounding, overflow) => {
                let attributes = none.unless("round", rounding.word(), Rounding::Zero.word());
                format!(
                    "{} {ty}",
                    attributes.unless("overflow", overflow.word(), Overflow::Saturate.word())
                )
            }
            Op::Slice(field) | Op::SignedSlice(field) | Op::Deposit(field) => {
                format!(" {} {}", field.low, field.width)
            }
            Op::Lane(lane) | Op::WithLane(lane) => format!(" {lane}"),
            Op::Shuffle(lanes) => format!(" {}", list(&**lanes)),
            Op::Load(ty, access) | Op::Store(ty, access) => format!("{} {ty}", none.access(access)),
            Op::Slot(size, align) => format!(" {size} {align}"),
            Op::Register(register) | Op::SetRegister(register) => {
                format!(" {}", module.spell_register(*register))
            }
            Op::Let(variables) | Op::Var(variables) => self.one_or_more(variables, Self::binder),
            Op::Set(_) | Op::Kill(_) => self.one_or_more(op.variables(), Self::variable),
            Op::At(at) => format!(" {} {} {}", Quoted(at.file.as_bytes()), at.line, at.column),
            Op::Note(key, text) => {
                format!(" {} {}", Quoted(key.as_bytes()), Quoted(text.as_bytes()))
            }
            Op::WithEffects(effects) => {
                let attributes = none.unless("effect", effects.effect.word(), Effect::None.word());
                attributes
                    .unless("coeffect", effects.coeffect.word(), Coeffect::None.word())
                    .to_string()
            }
            Op::Case(values) => format!(" {}", list(&**values)),
            Op::RecursiveCatch => none.flag("recursive", true).to_string(),
            Op::Handler(handler) => {
                let attributes =
                    none.flag("cold", handler.cold).flag("exception", handler.exception);
                let params = list(handler.params.iter().map(|&param| self.binder(param)));
                format!("{attributes} {} {params}", self.label(handler.label))
            }
            Op::Exit(label, actions) => format!("{} {}", self.actions(actions), self.label(*label)),
            Op::Return(actions) => self.actions(actions).to_string(),
            Op::Label(label, None) => format!(" {}", self.label(*label)),
            Op::Label(label, Some(symbol)) => {
                format!(" {} {}", self.label(*label), module.spell(*symbol))
            }
            Op::Call(callee, call) => format!("{} {}", none.call(call), module.spell(*callee)),
            Op::Apply(signature, call) => {
                format!(
                    "{} {}",
                    none.call(call).signature(signature, module),
                    list(&*signature.results)
                )
            }
            Op::Check(failure) => format!(" {failure}"),
            _ => String::new(),
        }
    }

    fn actions(&mut self, actions: &[TrapAction]) -> Attributes {
        actions.iter().fold(Attributes::default(), |attributes, action| {
            let key = if matches!(action, TrapAction::Push(_)) { "push" } else { "pop" };
            attributes.values(key, [self.label(action.label())])
        })
    }

    fn one_or_more(
        &mut self,
        variables: &[Variable],
        spell: fn(&mut Self, Variable) -> String,
    ) -> String {
        match *variables {
            [only] => format!(" {}", spell(self, only)),
            _ => format!(" {}", list(variables.iter().map(|&variable| spell(self, variable)))),
        }
    }

    fn binder(&mut self, variable: Variable) -> String {
        typed(self.variable(variable), self.function.variable(variable).ty)
    }

    fn variable(&mut self, variable: Variable) -> String {
        self.name('%', variable.0, self.function.variable_name(variable))
    }

    fn label(&mut self, label: Label) -> String {
        self.name('^', label.0, self.function.label_name(label))
    }

    fn name(&mut self, sigil: char, index: u32, name: &'a str) -> String {
        let next =
            || *self.namesakes.entry((sigil, name)).and_modify(|count| *count += 1).or_insert(1);
        match *self.numbers.entry((sigil, index)).or_insert_with(next) {
            1 => format!("{sigil}{}", Spelled(name)),
            number => format!("{sigil}{}#{number}", Spelled(name)),
        }
    }
}
