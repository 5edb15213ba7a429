//! Sedge's modules, node graph, folding builder and analyses.
