/* Lists each stream's instructions, with a line wherever their surroundings change. */
#include <capstone/capstone.h>
#include <inttypes.h>
#include <stdio.h>

#include "utils/base/units.h"
#include "utils/import/pt/outputs.h"
#include "utils/symbol/name.h"

struct listing {
    struct capture *capture;
    struct pt_flow flow;
    csh disassembler;
    cs_insn *disassembled; /* null unless it is asked for */
    /* As the last lines have said. */
    const struct code_function *function;
    uint64_t cr3;
    uint32_t tid;
    uint32_t ratio;
    bool is_in_kernel;
};

/* Neighbouring stubs, and neighbouring code without symbols, read as one. */
static bool is_same_function(const struct code_function *a, const struct code_function *b)
{
    return a == b || (a && a->file == b->file && !a->symbol.size && !b->symbol.size &&
                      same_text(a->symbol.name, b->symbol.name));
}

static void list_function(struct listing *listing)
{
    const struct code_function *function = listing->flow.place.function;
    AUTO_FREE char *name = *function->symbol.name
                               ? short_name(function->symbol.name)
                               : format_text("0x%" PRIx64, function->symbol.address);

    list_line(listing->capture, "function %s (%s)", name, basename(function->file->name ?: "?"));
}

static void list_changes(struct listing *listing)
{
    const struct pt_flow *flow = &listing->flow;
    struct capture *capture = listing->capture;
    bool is_in_kernel = is_kernel_address(flow->place.address);

    if (flow->cr3 != listing->cr3)
        list_line(capture, "address space cr3=0x%" PRIx64, flow->cr3);
    if (!capture->is_raw && (flow->owner.tid != listing->tid || !listing->function))
        list_line(capture, "thread %" PRIu32 " of process %" PRIu32, flow->owner.tid,
                  flow->owner.pid);
    if (is_in_kernel != listing->is_in_kernel || !listing->function)
        list_line(capture, "%s space", is_in_kernel ? "kernel" : "user");
    if (!is_same_function(listing->function, flow->place.function))
        list_function(listing);
    listing->cr3 = flow->cr3;
    listing->tid = flow->owner.tid;
    listing->is_in_kernel = is_in_kernel;
    listing->function = flow->place.function;
}

static bool disassemble(struct listing *listing)
{
    const struct pt_insn *instruction = &listing->flow.instruction;
    const uint8_t *bytes = instruction->raw;
    uint64_t address = instruction->ip;
    size_t size = instruction->size;

    cs_option(listing->disassembler, CS_OPT_MODE,
              instruction->mode == ptem_64bit   ? CS_MODE_64
              : instruction->mode == ptem_32bit ? CS_MODE_32
                                                : CS_MODE_16);
    return cs_disasm_iter(listing->disassembler, &bytes, &size, &address, listing->disassembled);
}

static bool list_instruction(struct listing *listing)
{
    static const char *const classes[] = {
        [ptic_other] = "other",           [ptic_call] = "call",
        [ptic_return] = "return",         [ptic_jump] = "jump",
        [ptic_cond_jump] = "cond-jump",   [ptic_far_call] = "far-call",
        [ptic_far_return] = "far-return", [ptic_far_jump] = "far-jump",
        [ptic_ptwrite] = "ptwrite",
    };
    const struct pt_flow *flow = &listing->flow;
    const cs_insn *known = listing->disassembled;
    enum pt_insn_class class = flow->instruction.iclass;
    const char *name = class < COUNT_OF(classes) ? classes[class] : "other";
    char time[32] = "-", code[sizeof known->mnemonic + sizeof known->op_str + 1] = "";

    list_changes(listing);
    if (flow->has_time)
        sprintf(time, "%" PRIu64 ".%09" PRIu64, flow->time_ns / NS_PER_S, flow->time_ns % NS_PER_S);
    if (known && disassemble(listing))
        sprintf(code, "%s%s%s", known->mnemonic, *known->op_str ? " " : "", known->op_str);
    else if (known)
        strcpy(code, "(unknown)"); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    return list_line(listing->capture, "%18s  %016" PRIx64 "  %-*s%s", time, flow->instruction.ip,
                     known ? 12 : 0, name, code);
}

static bool list_step(struct listing *listing)
{
    const struct pt_flow *flow = &listing->flow;
    uint32_t ratio = listing->ratio;

    switch (flow->type) {
    case STEP_INSTRUCTION:
        return list_instruction(listing);
    case STEP_INTERRUPT:
        return list_line(listing->capture, "interrupted at 0x%" PRIx64, flow->place.address);
    case STEP_PAUSE:
        return list_line(listing->capture, "tracing is off");
    case STEP_GAP:
        listing->function = NULL;
        return list_line(listing->capture, "gap: %s", flow->gap.text);
    case STEP_RATIO:
        listing->ratio = flow->ratio;
        return ratio == flow->ratio ||
               list_line(listing->capture, "core-to-bus ratio %" PRIu32, flow->ratio);
    }
    return true;
}

void list_instructions(struct capture *capture)
{
    cs_insn *disassembled = NULL;
    csh disassembler = 0;
    bool is_wanted = true;

    if (capture->request->disassembles &&
        cs_open(CS_ARCH_X86, CS_MODE_64, &disassembler) == CS_ERR_OK) {
        cs_option(disassembler, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
        disassembled = allocated(cs_malloc(disassembler));
    }
    array_for_each(stream, &capture->streams) {
        struct listing listing = {capture, .disassembler = disassembler,
                                  .disassembled = disassembled};

        flow_init(&listing.flow, capture, stream);
        is_wanted = is_wanted && list_line(capture, "stream %s", stream->name);
        while (is_wanted && flow_next(&listing.flow))
            is_wanted = list_step(&listing);
        flow_deinit(&listing.flow);
    }
    list_line(capture, "%s instruction%s, %s gap%s", count_text(capture->instructions).text,
              plural(capture->instructions), count_text(capture->gaps).text, plural(capture->gaps));
    if (disassembled) {
        cs_free(disassembled, 1);
        cs_close(&disassembler);
    }
}
