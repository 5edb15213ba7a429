//! Sedge's sections, labels, fixups, branch relaxation and assembler directives.
