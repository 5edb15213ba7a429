//! Sedge's writers for ELF objects, assembly, unwind tables and DWARF.
