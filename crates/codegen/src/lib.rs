//! The parts of Sedge's code generator that all targets share.
