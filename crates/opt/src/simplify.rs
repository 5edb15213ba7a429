//! Folding what is constant, and dropping what is dead.

use crate::Body;

#[derive(Default)]
pub struct Simplifier {}

impl Simplifier {
    pub fn run(&mut self, body: &mut Body<'_>) {
        body.rebuild(|copier| copier.copy_all());
    }
}
