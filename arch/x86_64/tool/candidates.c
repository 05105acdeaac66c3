/*
 * Decides which functions can be patched, from what leads to them. It disassembles only the wanted
 * functions, their neighbours and what those jump to; in the rest it looks for bytes that could be
 * a long jump.
 */
#include "arch/x86_64/tool/function_index.h"
#include "arch/x86_64/tool/prologue.h"
#include "utils/base/cpus.h"
#include "utils/base/work_queue.h"

enum { SHORT_JUMP_REACH = 128, BATCH_BYTES = 64 << 10, BYTES_PER_THREAD = 256 << 10 };

struct findings {
    bool is_queued;
    bool is_decoded;
    bool runs_early;
    bool uses_return_address;
    bool jumps_indirectly;
    const struct candidate *owner; /* of a fragment */
};

/* A jump from one function to another. */
struct edge {
    struct candidate *from;
    struct candidate *to;
    uint64_t target;
};

/* Where functions lead, other than into themselves. */
struct leads {
    ARRAY(struct edge) edges;
    addresses_t arrivals; /* but for the starts of functions */
};

struct analysis {
    struct disassembler *code;
    candidates_t *functions;
    struct function_index index;
    struct findings *findings;
    ARRAY(struct candidate *) queue;
    struct leads leads;
    arrivals_t *all_arrivals; /* if not null, they are collected */
};

/* Some of the queue's functions, for one thread to examine. */
struct batch {
    struct candidate **functions;
    size_t count;
    struct leads leads;
};

/* A thread's state. Of the analysis, it changes only the function at hand and its findings. */
struct examiner {
    const struct analysis *analysis;
    struct loadable file; /* a copy, since libdw's tables of frames are for one thread */
    struct disassembler *code;
    instructions_t body;
    struct leads *leads;
};

static void leads_free(struct leads *leads)
{
    array_free(&leads->edges);
    array_free(&leads->arrivals);
}

static struct findings *findings_of(const struct analysis *analysis,
                                    const struct candidate *function)
{
    return &analysis->findings[function - analysis->functions->items];
}

static uint64_t start_of_next(const struct analysis *analysis, const struct candidate *function)
{
    return function == array_last(analysis->functions) ? UINT64_MAX : function[1].symbol.address;
}

static void refuse(struct candidate *function, const char *reason)
{
    if (function->is_wanted && !function->refusal)
        function->refusal = reason;
}

static bool is_in_patch(const struct candidate *function, uint64_t address)
{
    return function->moved_end && address >= function->symbol.address &&
           address < MAX(function->moved_end, function->moved_start + JUMP_SIZE);
}

/* To arrive at a function's very start is to call it. */
static void arrive(const struct analysis *analysis, uint64_t address)
{
    struct candidate *function = function_before(&analysis->index, address - 1);

    if (function && analysis->all_arrivals && address < analysis->code->file->end)
        array_add(analysis->all_arrivals, {address});
    if (function && is_in_patch(function, address))
        refuse(function, JUMPED_INTO);
}

static void enqueue(struct analysis *analysis, struct candidate *function)
{
    if (!findings_of(analysis, function)->is_queued)
        array_add(&analysis->queue, function);
    findings_of(analysis, function)->is_queued = true;
}

static void add_arrival(const struct examiner *examiner, uint64_t address)
{
    if (!function_starting_at(&examiner->analysis->index, address))
        array_add(&examiner->leads->arrivals, address);
}

static bool can_be_case(const struct examiner *examiner, const struct candidate *function,
                        uint64_t target)
{
    const struct candidate *other;

    /* A case that cannot happen points just past the function. */
    if (instruction_at(&examiner->body, target) ||
        target == function->symbol.address + function->symbol.size)
        return true;
    other = function_around(&examiner->analysis->index, target);
    return other && other->is_fragment;
}

/*
 * Entries are addresses, or offsets from the table. It ends at the first that leads elsewhere.
 * Returns its size.
 */
static uint64_t follow_table(const struct examiner *examiner, struct candidate *function,
                             uint64_t table, bool is_relative)
{
    const struct section *section = loadable_section_at(&examiner->file, table);
    struct cursor entries = loadable_bytes_at(&examiner->file, table);
    uint64_t entry_size = is_relative ? 4 : 8, size = 0;

    for (; section && !section->is_code && entries.left >= entry_size; size += entry_size) {
        uint64_t target =
            is_relative ? table + (int32_t)cursor_fixed(&entries, 4) : cursor_fixed(&entries, 8);

        if (!can_be_case(examiner, function, target))
            break;
        if (examiner->analysis->all_arrivals)
            add_arrival(examiner, target);
        if (is_in_patch(function, target))
            refuse(function, JUMPED_INTO);
    }
    return size;
}

static void follow_tables(const struct examiner *examiner, struct candidate *function)
{
    /* A function's tables of addresses lie in a row, so following one follows all the later ones.
     */
    uint64_t longest = 0, longest_size = 0, size;

    array_for_each(each, &examiner->body) {
        if (each->is_lea && each->operand)
            follow_table(examiner, function, each->operand, true);
        if (!each->constant || !examiner->file.base ||
            (each->constant - longest < longest_size && (each->constant - longest) % 8 == 0))
            continue;
        add_arrival(examiner, each->constant);
        size = follow_table(examiner, function, each->constant, false);
        if (size > longest_size) {
            longest = each->constant;
            longest_size = size;
        }
    }
}

static void follow_instructions(const struct examiner *examiner, struct candidate *function)
{
    const struct analysis *analysis = examiner->analysis;
    uint64_t start = function->symbol.address;
    /* In assembly one function can lie inside another. */
    uint64_t own_size = MIN(function->symbol.size, start_of_next(analysis, function) - start);
    bool jumps_indirectly = false;

    array_for_each(each, &examiner->body) {
        struct candidate *other;

        jumps_indirectly |= each->flow == FLOW_INDIRECT_JUMP && !each->operand;
        if (each->is_lea && each->operand)
            add_arrival(examiner, each->operand);
        if (!each->target || each->target - start < own_size)
            continue;
        add_arrival(examiner, each->target);
        other = is_jump(each) && !analysis->all_arrivals
                    ? function_around(&analysis->index, each->target)
                    : NULL;
        if (other)
            array_add(&examiner->leads->edges, {function, other, each->target});
    }
    findings_of(analysis, function)->jumps_indirectly = jumps_indirectly;
    if (jumps_indirectly && (function->moved_end || analysis->all_arrivals))
        follow_tables(examiner, function);
}

/* The compiler has left room for a patch, so nothing jumps there. */
static bool starts_with_room(const instructions_t *body)
{
    uint64_t room = 0;

    array_for_each(each, body) {
        if (each->is_padding)
            room += each->size;
        else if (!each->is_landing)
            break;
    }
    return room >= JUMP_SIZE;
}

static const char *judge(struct examiner *examiner, struct candidate *function,
                         bool is_instrumented)
{
    const struct findings *findings = findings_of(examiner->analysis, function);

    if (!function->symbol.size)
        return "its symbol has no size";
    if (is_instrumented && !function->wrapped.role)
        return "it is instrumented already";
    if (findings->runs_early)
        return "an ifunc resolver runs it, before the program can be patched";
    if (!is_entered_by_call(examiner->code, function->symbol.address))
        return "it is not entered by a call";
    if (!examiner->body.count || (!findings->is_decoded && !starts_with_room(&examiner->body)))
        return "it has an instruction that capstone cannot decode";
    return choose_moved_code(examiner->code, &examiner->body,
                             start_of_next(examiner->analysis, function), function);
}

static void examine(struct examiner *examiner, struct candidate *function)
{
    struct findings *findings = findings_of(examiner->analysis, function);
    bool is_instrumented;

    findings->is_decoded = decode_range(examiner->code, function->symbol.address,
                                        function->symbol.size, &examiner->body);
    /* -finstrument-functions passes the return address to a hook, which knows about stubs. */
    is_instrumented = calls_hook(examiner->code, &examiner->body);
    /* A retpoline only replaces the return address of its own call. */
    findings->uses_return_address =
        !is_instrumented && uses_return_address(examiner->code, &examiner->body) &&
        follow_stub(examiner->code->file, function->symbol.address).source != PLT_REGISTER;
    if (function->is_wanted && !function->refusal)
        refuse(function, judge(examiner, function, is_instrumented));
    follow_instructions(examiner, function);
}

static void examine_batch(void *worker, void *item)
{
    struct examiner *examiner = worker;
    struct batch *batch = item;

    examiner->leads = &batch->leads;
    for (size_t i = 0; i < batch->count; i++)
        examine(examiner, batch->functions[i]);
}

static struct batch *next_batch(const struct analysis *analysis, size_t first)
{
    struct batch *batch = allocate(1, sizeof *batch);

    batch->functions = analysis->queue.items + first;
    for (uint64_t size = 0; size < BATCH_BYTES && first + batch->count < analysis->queue.count;)
        size += batch->functions[batch->count++]->symbol.size;
    return batch;
}

static void take_batch(struct analysis *analysis, struct batch *batch)
{
    array_for_each(edge, &batch->leads.edges) {
        array_add(&analysis->leads.edges, *edge);
        enqueue(analysis, edge->to);
    }
    array_for_each(address, &batch->leads.arrivals)
        array_add(&analysis->leads.arrivals, *address);
    leads_free(&batch->leads);
    free(batch);
}

static size_t examiner_count(const struct analysis *analysis)
{
    uint64_t size = 0;

    array_for_each(function, &analysis->queue)
        size += (*function)->symbol.size;
    return MIN(1 + size / BYTES_PER_THREAD, MIN(usable_cpus(), MAX_WORKERS));
}

/* Batches are taken in order, so the result does not depend on the number of threads. */
static void examine_queue(struct analysis *analysis)
{
    size_t count = examiner_count(analysis), queued = 0;
    AUTO_FREE struct examiner *examiners = allocate(count, sizeof *examiners);
    struct work_queue *work;
    struct batch *batch;

    /* Batches point into the queue, which grows meanwhile. */
    array_reserve(&analysis->queue, analysis->functions->count);
    for (struct examiner *each = examiners; each < examiners + count; each++) {
        each->analysis = analysis;
        loadable_copy(&each->file, analysis->code->file);
        each->code = disassembler_create(&each->file, analysis->code->linkage);
    }
    work = work_queue_create(examine_batch, examiners, count, sizeof *examiners);
    do {
        while (queued < analysis->queue.count && work_queue_has_room(work)) {
            batch = next_batch(analysis, queued);
            queued += batch->count;
            work_queue_push(work, batch);
        }
        if ((batch = work_queue_pop(work)))
            take_batch(analysis, batch);
    } while (batch);
    work_queue_destroy(work);
    for (struct examiner *each = examiners; each < examiners + count; each++) {
        array_free(&each->body);
        disassembler_destroy(each->code);
        loadable_deinit(&each->file);
    }
}

static void enqueue_with_neighbours(struct analysis *analysis, struct candidate *function)
{
    uint64_t start = function->symbol.address;

    for (struct candidate *other = function; other-- > analysis->functions->items;) {
        if (other->symbol.address + other->symbol.size + SHORT_JUMP_REACH < start)
            break;
        enqueue(analysis, other);
    }
    for (struct candidate *other = function; other <= array_last(analysis->functions); other++) {
        if (other->symbol.address > start + 2 * SHORT_JUMP_REACH)
            break;
        enqueue(analysis, other);
    }
}

/* The counts of what runs while the loader relocates would be too low. */
static void find_early_functions(struct analysis *analysis)
{
    addresses_t reached = {0};
    instructions_t body = {0};

    find_resolvers(analysis->code->linkage, &reached);
    while (reached.count) {
        struct candidate *function =
            function_around(&analysis->index, reached.items[--reached.count]);

        if (!function || findings_of(analysis, function)->runs_early)
            continue;
        findings_of(analysis, function)->runs_early = true;
        decode_range(analysis->code, function->symbol.address, function->symbol.size, &body);
        array_for_each(each, &body)
            if (each->target)
                array_add(&reached, each->target);
    }
    array_free(&reached);
    array_free(&body);
}

static void search_for_calls(const struct analysis *analysis, const struct section *section)
{
    const uint8_t *end = section->bytes + section->size;

    for (const uint8_t *byte = section->bytes;
         (byte = memchr(byte, CALL, end - byte)) && end - byte >= JUMP_SIZE; byte++) {
        struct candidate *called =
            function_starting_at(&analysis->index, section->address + (byte - section->bytes) +
                                                       JUMP_SIZE + displacement_at(byte + 1));

        if (called && called->is_fragment && !*called->symbol.name)
            called->is_fragment = false;
    }
}

/* Code with no name may be a fragment, unless there are bytes that call it. */
static void find_unnamed_fragments(const struct analysis *analysis)
{
    bool any = false;

    array_for_each(function, analysis->functions)
        if (!*function->symbol.name)
            any = function->is_fragment = true;
    array_for_each(section, &analysis->code->file->sections)
        if (any && section->is_code)
            search_for_calls(analysis, section);
    array_for_each(function, analysis->functions)
        if (function->is_fragment)
            refuse(function, "it has no name and no direct call, so it may be part of another");
}

static void search_for_long_jumps(const struct analysis *analysis, const struct section *section)
{
    for (uint64_t at = 0; at + JUMP_SIZE <= section->size; at++) {
        const uint8_t *byte = section->bytes + at;
        const struct candidate *function;

        if (*byte != CALL && *byte != JUMP && !(at && byte[-1] == 0x0f && (*byte & 0xf0) == 0x80))
            continue;
        function = function_around(&analysis->index, section->address + at);
        if (function && findings_of(analysis, function)->is_decoded)
            at = function->symbol.address + function->symbol.size - section->address - 1;
        else
            arrive(analysis, section->address + at + JUMP_SIZE + displacement_at(byte + 1));
    }
}

/* The labels of computed gotos: in place, or as the addends of relocations. */
static void search_for_labels(const struct analysis *analysis, const struct section *section)
{
    struct cursor words = cursor_over(section->bytes, section->size);

    cursor_skip(&words, -section->address % 8);
    while (words.left >= 8) {
        uint64_t word = cursor_fixed(&words, 8);
        const struct candidate *function =
            word < analysis->code->file->end ? function_around(&analysis->index, word) : NULL;

        if (function &&
            (analysis->all_arrivals || findings_of(analysis, function)->jumps_indirectly))
            arrive(analysis, word);
    }
}

static void follow_edges(const struct analysis *analysis)
{
    array_for_each(edge, &analysis->leads.edges)
        if (edge->to->is_fragment)
            findings_of(analysis, edge->to)->owner = edge->from;
    array_for_each(edge, &analysis->leads.edges)
        if (findings_of(analysis, edge->from)->owner == edge->to &&
            is_in_patch(edge->to, edge->target))
            refuse(edge->to, JUMPED_INTO);
    array_for_each(function, analysis->functions)
        if (findings_of(analysis, function)->uses_return_address)
            refuse(function, "it uses its return address");
    for (bool changed = true; changed;) {
        changed = false;
        array_for_each(edge, &analysis->leads.edges) {
            if (findings_of(analysis, edge->from)->uses_return_address ||
                !findings_of(analysis, edge->to)->uses_return_address)
                continue;
            changed = findings_of(analysis, edge->from)->uses_return_address = true;
            refuse(edge->from, "it jumps to code that uses its return address");
        }
    }
}

static void analyse(struct disassembler *code, candidates_t *functions, arrivals_t *all_arrivals)
{
    struct analysis analysis = {code, functions, .all_arrivals = all_arrivals};

    if (!functions->count)
        return;
    analysis.findings = allocate(functions->count, sizeof *analysis.findings);
    function_index_init(&analysis.index, functions);
    find_unnamed_fragments(&analysis);
    find_early_functions(&analysis);
    array_for_each(function, functions)
        if (all_arrivals)
            enqueue(&analysis, function);
        else if (function->is_wanted && !function->refusal)
            enqueue_with_neighbours(&analysis, function);
    examine_queue(&analysis);
    array_for_each(function, functions)
        arrive(&analysis, function->symbol.address);
    array_for_each(address, &analysis.leads.arrivals)
        arrive(&analysis, *address);
    array_for_each(section, &code->file->sections)
        (section->is_code ? search_for_long_jumps : search_for_labels)(&analysis, section);
    follow_edges(&analysis);
    leads_free(&analysis.leads);
    array_free(&analysis.queue);
    function_index_deinit(&analysis.index);
    free(analysis.findings);
}

void arch_judge_candidates(struct disassembler *code, candidates_t *functions)
{
    analyse(code, functions, NULL);
}

void find_all_arrivals(struct disassembler *code, candidates_t *functions, arrivals_t *arrivals)
{
    analyse(code, functions, arrivals);
    array_sort_by(arrivals, address);
}
