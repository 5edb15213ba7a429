//! Shrinking a module's text for as long as it keeps failing.
//!
//! Each edit is a guess on the text, as `llvm-dis` lays it out, one instruction to a line. Most
//! wrong guesses do not even read, which is quick to find out.

use std::collections::HashSet;

/// The smallest text found that `still_fails`, as `text` is taken to.
pub fn reduce(text: &str, mut still_fails: impl FnMut(&str) -> bool) -> String {
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    let mut attempt = |lines: &mut Vec<String>, mut edited: Vec<String>| {
        sweep(&mut edited);
        let text = edited.join("\n") + "\n";
        let is_better = edited != *lines && is_valid(&text) && still_fails(&text);
        if is_better {
            *lines = edited;
        }
        is_better
    };
    loop {
        let before = lines.clone();
        let mut length = lines.len().next_power_of_two();
        while length > 1 {
            length /= 2;
            for start in (0..lines.len()).step_by(length).rev() {
                let edited = without(&lines, start..(start + length).min(lines.len()));
                attempt(&mut lines, edited);
            }
        }
        for index in (0..lines.len()).rev() {
            for edited in variants(&lines, index) {
                if attempt(&mut lines, edited) {
                    break;
                }
            }
        }
        if lines == before {
            return lines.join("\n") + "\n";
        }
    }
}

fn is_valid(text: &str) -> bool {
    let Ok(module) = sedge_llvm::Module::open(text.as_bytes(), "") else {
        return false;
    };
    let mut body = sedge_llvm::Body::default();
    module.definitions().all(|(function, _)| module.read_body(function, &mut body).is_ok())
}

/// The names in `line`, with their `%` or `@`.
fn names(line: &str) -> impl Iterator<Item = &str> {
    line.match_indices(['%', '@']).map(|(start, _)| {
        let is_end = |letter: char| !(letter.is_alphanumeric() || "._$-".contains(letter));
        &line[start..=start + line[start + 1..].find(is_end).unwrap_or(line.len() - start - 1)]
    })
}

fn result_of(line: &str) -> Option<&str> {
    names(line).next().filter(|name| {
        line.trim_start().strip_prefix(name).is_some_and(|rest| rest.starts_with(" ="))
    })
}

fn label_of(line: &str) -> Option<&str> {
    line.split_once(':').map(|(label, _)| label).filter(|label| !label.contains([' ', '"']))
}

/// The lines of the function around line `index`, without its first and last.
fn function_around(lines: &[String], index: usize) -> std::ops::Range<usize> {
    let start =
        lines[..=index].iter().rposition(|line| line.starts_with("define")).map_or(0, |at| at + 1);
    start..lines[index..].iter().position(|line| line == "}").map_or(lines.len(), |at| index + at)
}

/// Replaces the value that line `index` defines, if any, and blanks that line.
fn replace_result(lines: &mut [String], index: usize, replacement: &str) {
    let removed = std::mem::take(&mut lines[index]);
    let Some(name) = result_of(&removed) else {
        return;
    };
    for at in function_around(lines, index) {
        if lines[at].contains(name) {
            let starts = names(&lines[at]).filter(|other| *other == name);
            let starts: Vec<usize> =
                starts.map(|it| it.as_ptr().addr() - lines[at].as_ptr().addr()).collect();
            starts
                .iter()
                .rev()
                .for_each(|&start| lines[at].replace_range(start..start + name.len(), replacement));
        }
    }
}

/// `lines` without the instructions in `range`, terminators apart; their results become zero.
fn without(lines: &[String], range: std::ops::Range<usize>) -> Vec<String> {
    let mut edited = lines.to_vec();
    for index in range {
        let ends_block = lines.get(index + 1).is_none_or(|next| !next.starts_with("  "));
        if lines[index].starts_with("  ") && !ends_block {
            replace_result(&mut edited, index, "zeroinitializer");
        }
    }
    edited
}

/// Smaller texts that differ at line `index`.
fn variants(lines: &[String], index: usize) -> Vec<Vec<String>> {
    let Some(line) = lines.get(index) else {
        return Vec::new();
    };
    let edit = |change: &dyn Fn(&mut Vec<String>)| {
        let mut edited = lines.to_vec();
        change(&mut edited);
        edited
    };
    if line.starts_with("define") {
        let end = function_around(lines, index).end;
        return vec![edit(&|lines| {
            lines.iter_mut().take(end + 1).skip(index).for_each(String::clear)
        })];
    }
    if !line.starts_with("  ") {
        return vec![edit(&|lines| lines[index].clear())];
    }
    let labels: Vec<&str> =
        line.split("label ").skip(1).filter_map(|rest| names(rest).next()).collect();
    if labels.len() > 1 {
        return labels
            .iter()
            .map(|label| edit(&|lines| lines[index] = format!("  br label {label}")))
            .collect();
    }
    let operands = names(line).skip(1).filter(|_| result_of(line).is_some());
    operands.map(|operand| edit(&|lines| replace_result(lines, index, operand))).collect()
}

/// Drops blank lines, the blocks that no other names, and the entries of phis for lost edges.
fn sweep(lines: &mut Vec<String>) {
    let mut edges = HashSet::new();
    let (mut function, mut block) = (0, "");
    for line in lines.iter() {
        function += usize::from(line.starts_with("define"));
        block = if line.starts_with("define") { "" } else { label_of(line).unwrap_or(block) };
        for target in line.split("label ").skip(1).filter_map(|rest| names(rest).next()) {
            edges.insert((function, block.to_owned(), target[1..].to_owned()));
        }
    }
    let entered: HashSet<_> =
        edges.iter().filter(|edge| edge.1 != edge.2).map(|e| (e.0, e.2.clone())).collect();
    let (mut function, mut block, mut is_first, mut is_dead) = (0, String::new(), false, false);
    let mut has_dropped = false;
    for line in lines.iter_mut() {
        function += usize::from(line.starts_with("define"));
        if let Some(label) = label_of(line) {
            block = label.to_owned();
            is_dead = !is_first && !entered.contains(&(function, block.clone()));
        }
        is_first = line.starts_with("define");
        is_dead &= line != "}";
        has_dropped |= is_dead;
        if is_dead {
            line.clear();
        } else if let Some(start) = line.find(" [").filter(|_| line.contains(" = phi ")) {
            let is_kept = |entry: &&str| {
                let source = names(entry).last().map_or("", |name| &name[1..]);
                edges.contains(&(function, source.to_owned(), block.clone()))
            };
            let entries = line[start + 2..].trim_end_matches(']').split("], [");
            *line = format!(
                "{} [{}]",
                &line[..start],
                entries.filter(is_kept).collect::<Vec<_>>().join("], [")
            );
        }
    }
    lines.retain(|line| !line.trim().is_empty());
    if has_dropped {
        sweep(lines);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::generate;

    #[test]
    fn only_what_the_failure_needs_is_left() {
        let fails = |text: &str| text.contains(" = sdiv ");
        let target = crate::target::Target::named("x86_64").unwrap();
        let program = (0..)
            .map(|seed| generate(target, seed))
            .find(|text| fails(text) && text.len() < 12_000)
            .unwrap();
        let reduced = reduce(&program, fails);
        assert!(fails(&reduced) && is_valid(&reduced));
        assert!(reduced.lines().count() < 16, "{reduced}");
    }
}
