// Sedge from C: runs LLVM IR and trees in memory, writes square.o, and shows an error.
//
//     cargo build --release -p sedge-c
//     cc -Icrates/c/include examples/c/embed.c target/release/libsedge_c.a -lm -o embed
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sedge.h"

static const char square[] = "define i64 @square(i64 %x) {\n"
                             "  %product = mul i64 %x, %x\n"
                             "  ret i64 %product\n"
                             "}\n";

static const char sum[] = "sedge tree 1\n"
                          "(function @sum_of_squares [export] (%n:i64) ()\n"
                          "  (var %sum 0\n"
                          "    (catch\n"
                          "      (loop\n"
                          "        (if (eq %n 0) (exit ^done))\n"
                          "        (set %sum (add %sum (apply (i64) @square %n)))\n"
                          "        (set %n (sub %n 1)))\n"
                          "      (handler ^done () (apply () @report %sum)))))\n";

static void report(long value) { printf("report: %ld\n", value); }

static void check(SedgeError *error) {
    if (error) {
        fprintf(stderr, "%s\n", sedge_error_message(error));
        exit(1);
    }
}

// The trees call the IR's function and the host's.
static void run_in_memory(const SedgeOptions *options) {
    SedgeJit *jit = sedge_jit_new(options);
    sedge_jit_define(jit, "report", (const void *)report);
    SedgeModule *first, *second;
    check(sedge_jit_add(jit, square, strlen(square), "square.ll", &first));
    check(sedge_jit_add(jit, sum, strlen(sum), "sum.tree", &second));
    void (*sum_of_squares)(long) = (void (*)(long))sedge_module_address(second, "sum_of_squares");
    sum_of_squares(10);
    sedge_module_free(first);
    sedge_module_free(second);
    sedge_jit_free(jit);
}

static void write_object(const SedgeOptions *options) {
    SedgeBuffer *object;
    check(sedge_compile_object(options, square, strlen(square), "square.ll", &object));
    FILE *file = fopen("square.o", "wb");
    if (!file || !fwrite(sedge_buffer_data(object), sedge_buffer_size(object), 1, file) ||
        fclose(file)) {
        perror("square.o");
        exit(1);
    }
    sedge_buffer_free(object);
}

static void look_at_assembly(const SedgeOptions *options) {
    SedgeBuffer *text;
    check(sedge_compile_assembly(options, square, strlen(square), "square.ll", &text));
    const void *found = memmem(sedge_buffer_data(text), sedge_buffer_size(text), "imul", 4);
    printf("assembly multiplies: %s\n", found ? "yes" : "no");
    sedge_buffer_free(text);
}

static void show_an_error(void) {
    const char broken[] = "define i64 @f() { ret i64 %nothing }";
    SedgeBuffer *object;
    SedgeError *error = sedge_compile_object(NULL, broken, strlen(broken), "broken.ll", &object);
    if (error && sedge_error_kind(error) == SEDGE_ERROR_KIND_INVALID)
        printf("refused as invalid: %s\n", sedge_error_message(error));
    sedge_error_free(error);
    sedge_buffer_free(object);
}

int main(void) {
    SedgeOptions *options = sedge_options_new();
    sedge_options_set_middle_end(options, true);
    sedge_options_set_position_independent(options, true);
    sedge_options_set_cpu(options, "x86-64");
    run_in_memory(options);
    write_object(options);
    look_at_assembly(options);
    show_an_error();
    sedge_options_free(options);
}
