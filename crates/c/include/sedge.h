/* Sedge for C: compiles LLVM IR or tree text to an object, to assembly, or into memory.
 *
 * A function that can fail returns null, or an error for the caller to free. Each handle is freed by
 * its own `_free`, which also takes null. No other pointer may be null unless its function says so.
 * Strings end with a zero. Threads may share a handle so long as none sets or frees it.
 */

#ifndef SEDGE_H
#define SEDGE_H

/* Written by cbindgen: `UPDATE_HEADER=1 cargo test -p sedge-c` renews it. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What is at fault. Later releases may add kinds.
typedef enum SedgeErrorKind {
  // The input or an option is not valid, or is past a stated limit.
  SEDGE_ERROR_KIND_INVALID = 1,
  // The input is valid, but uses something that Sedge cannot compile.
  SEDGE_ERROR_KIND_UNSUPPORTED = 2,
  // Sedge has a bug.
  SEDGE_ERROR_KIND_INTERNAL = 3,
} SedgeErrorKind;

// The bytes of an object or of assembly.
typedef struct SedgeBuffer SedgeBuffer;

// Why a module could not be compiled or loaded.
typedef struct SedgeError SedgeError;

// A set of modules in executable memory, to which any thread may add.
typedef struct SedgeJit SedgeJit;

// One module in executable memory.
typedef struct SedgeModule SedgeModule;

// How to compile.
typedef struct SedgeOptions SedgeOptions;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Compiles LLVM text, LLVM bitcode or tree text, which messages call `name`, to an ELF object.
// Null options are the default ones.
struct SedgeError *sedge_compile_object(const struct SedgeOptions *options,
                                        const void *input,
                                        size_t size,
                                        const char *name,
                                        struct SedgeBuffer **out);

// As `sedge_compile_object`, to text for the GNU assembler. No zero ends it.
struct SedgeError *sedge_compile_assembly(const struct SedgeOptions *options,
                                          const void *input,
                                          size_t size,
                                          const char *name,
                                          struct SedgeBuffer **out);

// The bytes, which last as long as the buffer.
const uint8_t *sedge_buffer_data(const struct SedgeBuffer *buffer);

// How many bytes there are.
size_t sedge_buffer_size(const struct SedgeBuffer *buffer);

// Frees a buffer.
void sedge_buffer_free(struct SedgeBuffer *buffer);

// What is at fault.
enum SedgeErrorKind sedge_error_kind(const struct SedgeError *error);

// What went wrong and where, in UTF-8. It lasts as long as the error.
const char *sedge_error_message(const struct SedgeError *error);

// Frees an error.
void sedge_error_free(struct SedgeError *error);

// A JIT with no modules. Null options are the default ones.
struct SedgeJit *sedge_jit_new(const struct SedgeOptions *options);

// Gives a name to a function or a variable of the host, for the modules to come.
void sedge_jit_define(const struct SedgeJit *jit, const char *name, const void *address);

// Compiles LLVM text, LLVM bitcode or tree text, which messages call `name`, links it and runs its
// constructors. What it leaves undefined is the latest that was defined or that a living module
// exports, or else is looked for in the process.
struct SedgeError *sedge_jit_add(const struct SedgeJit *jit,
                                 const void *input,
                                 size_t size,
                                 const char *name,
                                 struct SedgeModule **out);

// Frees a JIT. Its modules live on until they are freed.
void sedge_jit_free(struct SedgeJit *jit);

// The address of a function or a variable that the module exports, or null.
const void *sedge_module_address(const struct SedgeModule *module, const char *name);

// Gives up a module. Its destructors run, and its memory goes, once no other module refers to it.
void sedge_module_free(struct SedgeModule *module);

// The default options: those of `-O2`, on one thread.
struct SedgeOptions *sedge_options_new(void);

// As `-O`: 0 turns the costly choices off, and all other levels are alike.
void sedge_options_set_level(struct SedgeOptions *options, unsigned int level);

// As `--opt`: whether the middle end runs first.
void sedge_options_set_middle_end(struct SedgeOptions *options, bool on);

// As `-relocation-model`: `pic` or `static`.
void sedge_options_set_position_independent(struct SedgeOptions *options, bool on);

// How many threads compile functions. The output is the same for any number.
void sedge_options_set_threads(struct SedgeOptions *options, size_t count);

// As `--verify`: whether the result of each pass is checked.
void sedge_options_set_verify(struct SedgeOptions *options, bool on);

// Whether `.include` and `.incbin` in assembly are errors, as input from strangers needs.
void sedge_options_set_forbid_includes(struct SedgeOptions *options, bool on);

// As `-mtriple`: the target, in place of the one that the module names.
void sedge_options_set_triple(struct SedgeOptions *options, const char *triple);

// As `-mcpu`: the processor of functions that name none; `native` is this machine's.
void sedge_options_set_cpu(struct SedgeOptions *options, const char *cpu);

// As `-mattr`: features to add or take away, as in `+avx2,-fma`.
void sedge_options_set_features(struct SedgeOptions *options, const char *features);

// Frees options. What was made with them does not need them.
void sedge_options_free(struct SedgeOptions *options);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SEDGE_H */
