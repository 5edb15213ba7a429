//! An optimizing, retargetable compiler back end.
