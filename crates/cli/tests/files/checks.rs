//! Matching `CHECK` lines against assembly and dumps.

use libtest_mimic::Failed;

pub struct Check {
    kind: Kind,
    pattern: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Later,
    Next,
    Absent,
}

impl Check {
    pub fn new(directive: &str, pattern: &str) -> Result<Self, String> {
        let kind = match directive {
            "CHECK" => Kind::Later,
            "CHECK-NEXT" => Kind::Next,
            "CHECK-NOT" => Kind::Absent,
            _ => return Err(format!("there is no directive {directive}")),
        };
        Ok(Self { kind, pattern: squeeze(pattern) })
    }

    fn matches(&self, line: &str) -> bool {
        let after = |rest: &str, piece: &str| Some(rest.split_once(piece)?.1.to_owned());
        self.pattern
            .split("...")
            .try_fold(squeeze(line), |rest, piece| after(&rest, piece))
            .is_some()
    }
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn verify(checks: &[Check], text: &str) -> Result<(), Failed> {
    let lines: Vec<&str> = text.lines().collect();
    let fail = |check: &Check| format!("failed: {:?} `{}` in\n{text}", check.kind, check.pattern);
    let mut rest = &lines[..];
    // Each run of CHECK-NOT lines goes with the match that ends the stretch that they cover.
    for run in checks.split_inclusive(|check| check.kind != Kind::Absent) {
        let mut skipped = rest;
        if let Some(last) = run.last().filter(|last| last.kind != Kind::Absent) {
            let found = rest.iter().position(|line| last.matches(line));
            let index = found.filter(|&index| index == 0 || last.kind == Kind::Later);
            let index = index.ok_or_else(|| fail(last))?;
            (skipped, rest) = (&rest[..index], &rest[index + 1..]);
        }
        let mut absent = run.iter().filter(|check| check.kind == Kind::Absent);
        if let Some(check) = absent.find(|check| skipped.iter().any(|line| check.matches(line))) {
            return Err(fail(check).into());
        }
    }
    Ok(())
}
