/*
 * Writes the places from which functions are called. A site's first call gives it a number and an
 * entry, from the symbols that are at hand. Its lines come later, when there is time for DWARF.
 */
#ifndef FTR_CMD_RECORD_SYMBOLS_SITE_WRITER_H
#define FTR_CMD_RECORD_SYMBOLS_SITE_WRITER_H

#include "cmd/record/symbols/binaries.h"

struct called_function {
    uint32_t id;
    enum function_kind kind;
    struct numbered_binary *binary;
    struct symbol symbol;
    uint16_t sites; /* so far */
};

struct written_site {
    const struct called_function *called;
    struct numbered_binary *binary;
    uint64_t address; /* as its form has it; of a jump, the start of the function that jumps */
    enum site_form form;
    uint16_t number;
    bool lacks_name; /* the binary's symbols had not been read */
    bool must_wait;  /* for the end, as opening its binary's DWARF could hold the program up */
};

/* Start with zero, and set the writer. */
struct site_writer {
    struct trace_writer *writer;
    ARRAY(struct written_site) sites; /* by id */
    size_t next;                      /* to find the lines of */
};

/* These three return the site's number, or 0 for none. `called` must outlast the writer's work. */
uint16_t site_writer_add(struct site_writer *sites, struct called_function *called,
                         struct numbered_binary *binary, uint32_t offset, enum site_form form);
uint16_t site_writer_add_jump(struct site_writer *sites, struct called_function *called,
                              struct numbered_binary *binary, struct symbol caller);
/* For a return address, whether or not the code there calls that function directly. */
uint16_t site_writer_add_call(struct site_writer *sites, struct called_function *called,
                              struct numbered_binary *binary, uint32_t offset);
/* Finds the function that the code before a return address really calls, if that is another. */
bool find_jumping_function(const struct numbered_binary *binary, uint32_t offset,
                           const struct called_function *called, struct symbol *found);
/* For a few more sites, in some microseconds each. False if none is left for now. */
bool site_writer_find_lines(struct site_writer *sites);
/* Finds all the names and lines that are still missing. */
void site_writer_finish(struct site_writer *sites);
void site_writer_deinit(struct site_writer *sites);

#endif
