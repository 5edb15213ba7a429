//! An optimized body, as the inliner sees it.

use std::sync::OnceLock;

use sedge_dag::rebuild::Survey;
use sedge_dag::{Graph, Op, Slot, Symbol};

use crate::inline::Profile;

/// A function's graph after the middle end, with what copying it needs.
pub(crate) struct Template {
    pub graph: Graph,
    pub personality: Option<Symbol>,
    pub profile: Profile,
    /// How many times over some of its code has been inlined.
    pub depth: u32,
    /// Made when the body is first copied or weighed, since most never are.
    pub(super) copying: OnceLock<Box<Copying>>,
}

pub(super) struct Copying {
    survey: Survey,
    unmarked_slots: Vec<Slot>,
}

impl Template {
    pub fn survey(&self) -> &Survey {
        &self.copying().survey
    }

    /// The slots that live as long as the body runs, since no marker says otherwise.
    pub fn unmarked_slots(&self) -> impl Iterator<Item = Slot> {
        self.copying().unmarked_slots.iter().copied()
    }

    fn copying(&self) -> &Copying {
        self.copying.get_or_init(|| {
            let (graph, mut survey) = (&self.graph, Survey::default());
            survey.compute(graph);
            let mut is_marked = vec![false; graph.slots.len()];
            for node in graph.values().map(|value| &graph[value]) {
                if node.op == Op::LifetimeStart {
                    is_marked[node.slot().as_u32() as usize] = true;
                }
            }
            let unmarked = graph.slots.keys().zip(is_marked).filter(|&(_, is_marked)| !is_marked);
            Box::new(Copying { survey, unmarked_slots: unmarked.map(|(slot, _)| slot).collect() })
        })
    }
}
