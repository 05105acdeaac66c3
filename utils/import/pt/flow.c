#include "utils/import/pt/flow.h"

#include <inttypes.h>

/* With the wrong code, a jump to itself would be followed for ever. */
enum { MOST_INSTRUCTIONS_WITHOUT_PACKET = 1 << 20, ENDLESS_LOOP = -1000, LONGEST_MTC_PERIOD = 15 };

struct pt_config decoder_config(const struct capture *capture, const struct stretch *stretch)
{
    const struct processor_facts *processor = &capture->processor;
    struct pt_config config;

    pt_config_init(&config);
    config.begin = (uint8_t *)stretch->packets.next;
    config.end = config.begin + stretch->packets.left;
    config.cpuid_0x15_eax = processor->crystal_ticks;
    config.cpuid_0x15_ebx = processor->tsc_ticks;
    config.mtc_freq = MIN(processor->mtc_period, LONGEST_MTC_PERIOD);
    config.nom_freq = processor->nominal_ratio;
    if (processor->family) {
        config.cpu =
            (struct pt_cpu){pcv_intel, processor->family, processor->model, processor->stepping};
        /* A model that it does not know has no errata to work round. */
        pt_cpu_errata(&config.errata, &config.cpu);
    } else {
        /* Many models put a stray FUP before a TIP.PGE, and looking for one does no harm. */
        config.errata.bdm70 = 1;
    }
    return config;
}

ALWAYS_INLINE const struct space_mapping *find_mapping(struct pt_flow *flow, uint64_t address)
{
    const struct space_mapping *mapping = flow->mapping;

    if (mapping && address >= mapping->start && address < mapping->end)
        return mapping;
    return flow->mapping =
               mapping_at(is_kernel_address(address) ? &flow->capture->kernel : flow->owner.space,
                          address, flow->time_ns);
}

/* libipt asks for every instruction, each time that it runs. */
static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *space, uint64_t address,
                     void *context)
{
    struct pt_flow *flow = context;
    const struct space_mapping *mapping = find_mapping(flow, address);
    struct cursor bytes;

    (void)space;
    if (unlikely(mapping != flow->read_mapping)) {
        flow->read_mapping = mapping;
        flow->code = mapping ? code_bytes(mapping) : (struct cursor){0};
    }
    bytes = flow->code;
    cursor_skip(&bytes, mapping ? address - mapping->start : 0);
    if (unlikely(!bytes.left)) {
        flow->unread_address = address;
        return -pte_nomap;
    }
    if (likely(size == pt_max_insn_size && size <= bytes.left))
        memcpy(buffer, bytes.next, pt_max_insn_size);
    else
        memcpy(buffer, bytes.next, size = MIN(size, bytes.left));
    return size;
}

ALWAYS_INLINE void move_to(struct pt_flow *flow, uint64_t address)
{
    struct place *place = &flow->place;

    if (likely(place->function && address - place->start < place->function->symbol.size))
        place->address = address;
    else
        *place = code_place(&flow->capture->code, find_mapping(flow, address), address);
}

/*
 * The kernel reports a switch some way before and after it. At a place where threads do change,
 * the earlier time counts, since the stream's own clock lags.
 */
static void find_owner(struct pt_flow *flow, bool threads_change_here)
{
    struct capture *capture = flow->capture;
    const struct pt_stream *stream = flow->stream;
    const struct time_slice *slices = stream->slices.items;

    if (capture->is_raw)
        return;
    while (flow->slice + 1 < stream->slices.count &&
           (threads_change_here ? slices[flow->slice + 1].earliest_ns
                                : slices[flow->slice + 1].latest_ns) <= flow->time_ns)
        flow->slice++;
    if (stream->slices.count)
        flow->owner = (struct owner){slices[flow->slice].pid, slices[flow->slice].tid, NULL};
    else
        flow->owner = (struct owner){task_of(&capture->tasks, stream->tid)->pid ?: stream->tid,
                                     stream->tid, NULL};
    flow->owner.space =
        space_at(&capture->spaces, flow->owner.pid, flow->has_time ? flow->time_ns : UINT64_MAX);
}

/* Whatever was remembered of the code may have changed meanwhile. */
static void refresh_context(struct pt_flow *flow)
{
    find_owner(flow, true);
    flow->mapping = flow->read_mapping = NULL;
    flow->code = (struct cursor){0};
    flow->place.function = NULL;
}

static void change_space(struct pt_flow *flow, uint64_t cr3)
{
    flow->cr3 = cr3 & CR3_ADDRESS_BITS;
    if (!flow->capture->is_raw)
        return;
    array_for_each(kernel_cr3, &flow->capture->request->kernel_cr3s)
        if (*kernel_cr3 == flow->cr3)
            return;
    flow->owner.space = capture_space_of(flow->capture, flow->cr3);
    refresh_context(flow);
}

/*
 * Snapshots of perf's ring can overlap. What repeats the one before is decoded, since the decoder
 * needs it, but makes no steps until the time has passed `repeated_until_ns`.
 */
static void set_time(struct pt_flow *flow, uint64_t tsc)
{
    uint64_t time_ns;

    if (tsc == flow->tsc)
        return;
    time_ns = capture_time_ns(flow->capture, tsc | flow->stream->tsc_top);
    flow->tsc = tsc;
    flow->time_ns = MAX(flow->time_ns, time_ns);
    flow->has_time = true;
    if (time_ns > flow->repeated_until_ns)
        flow->repeated_until_ns = 0;
}

static void read_time(struct pt_flow *flow)
{
    uint64_t tsc;

    if (pt_insn_time(flow->decoder, &tsc, NULL, NULL) >= 0)
        set_time(flow, tsc);
}

static bool make_gap(struct pt_flow *flow, enum gap_cause cause, const char *why)
{
    uint64_t offset = 0;

    if (flow->decoder)
        pt_insn_get_offset(flow->decoder, &offset);
    offset += flow->stream->stretches.items[flow->stretches_begun - 1].offset;
    error_set(&flow->gap, "%s, offset 0x%" PRIx64 ": %s", flow->stream->name, offset, why);
    flow->type = STEP_GAP;
    flow->gap_cause = cause;
    flow->capture->gaps++;
    return true;
}

static bool report_failure(struct pt_flow *flow)
{
    const struct space_mapping *mapping = find_mapping(flow, flow->unread_address);
    const struct code_file *file = mapping ? mapping->file : NULL;
    bool is_kernel = is_kernel_address(flow->unread_address);
    struct error why;

    flow->is_in_sync = false;
    if (flow->status == ENDLESS_LOOP)
        return make_gap(flow, GAP_UNDECODABLE, "the code loops for ever, and the trace does not");
    if (flow->status != -pte_nomap)
        return make_gap(flow, GAP_UNDECODABLE, pt_errstr(pt_errcode(flow->status)));
    flow->capture->lacks_kernel |= is_kernel && !flow->capture->kernel.mappings.count;
    flow->capture->lacks_image |= !is_kernel && !file;
    error_set(&why, "no code for 0x%" PRIx64 ", %s%s", flow->unread_address,
              file || is_kernel ? "in " : "where nothing is known to be mapped",
              file        ? file->name
              : is_kernel ? "the kernel"
                          : "");
    return make_gap(flow, GAP_NO_CODE, why.text);
}

static bool make_step(struct pt_flow *flow, enum step_type type, bool has_address, uint64_t address)
{
    flow->type = type;
    if (has_address)
        move_to(flow, address);
    else
        flow->place.function = NULL;
    return true;
}

/* False if the event makes no step. */
static bool take_event(struct pt_flow *flow)
{
    struct pt_event event;

    flow->status = pt_insn_event(flow->decoder, &event, sizeof event);
    if (flow->status < 0)
        return false;
    if (event.has_tsc)
        set_time(flow, event.tsc);
    switch (event.type) {
    case ptev_enabled:
        refresh_context(flow);
        return false;
    case ptev_disabled:
        return make_step(flow, STEP_PAUSE, !event.ip_suppressed, event.variant.disabled.ip);
    case ptev_async_disabled:
        flow->is_pausing = true;
        return make_step(flow, STEP_INTERRUPT, true, event.variant.async_disabled.at);
    case ptev_async_branch:
        return make_step(flow, STEP_INTERRUPT, true, event.variant.async_branch.from);
    case ptev_paging:
        change_space(flow, event.variant.paging.cr3);
        return false;
    case ptev_async_paging:
        change_space(flow, event.variant.async_paging.cr3);
        return false;
    case ptev_overflow:
        flow->needs_refresh = true;
        return make_gap(flow, GAP_OVERFLOW, "the processor's buffer overflowed");
    case ptev_cbr:
        flow->type = STEP_RATIO;
        flow->ratio = event.variant.cbr.ratio;
        return true;
    default:
        return false;
    }
}

static bool is_stuck(struct pt_flow *flow)
{
    uint64_t before = flow->checked_offset;

    pt_insn_get_offset(flow->decoder, &flow->checked_offset);
    return flow->checked_offset == before;
}

static bool take_instruction(struct pt_flow *flow)
{
    struct pt_insn *instruction = &flow->instruction;

    instruction->iclass = ptic_error;
    flow->status = pt_insn_next(flow->decoder, instruction, sizeof *instruction);
    if (instruction->iclass == ptic_error)
        return false;
    if (++flow->instructions % MOST_INSTRUCTIONS_WITHOUT_PACKET == 0 && is_stuck(flow))
        flow->status = ENDLESS_LOOP;
    move_to(flow, instruction->ip);
    /* With the kernel traced, a switch of threads comes without any pause in the packets. */
    if (is_kernel_address(instruction->ip) && flow->slice + 1 < flow->stream->slices.count &&
        flow->stream->slices.items[flow->slice + 1].earliest_ns <= flow->time_ns)
        find_owner(flow, flow->place.function->role == CODE_SWITCH &&
                             flow->place.address == flow->place.start);
    if (!flow->has_time) {
        flow->time_ns++;
        flow->capture->lacks_time = true;
    }
    flow->type = STEP_INSTRUCTION;
    flow->has_branched = instruction->iclass != ptic_other;
    flow->needs_refresh = instruction->iclass == ptic_far_return;
    flow->capture->instructions += !flow->repeated_until_ns;
    return true;
}

static void end_stretch(struct pt_flow *flow)
{
    pt_insn_free_decoder(flow->decoder);
    flow->decoder = NULL;
}

/* True if that makes a step. */
static bool begin_stretch(struct pt_flow *flow)
{
    const struct stretch *stretch = &flow->stream->stretches.items[flow->stretches_begun++];

    if (stretch->follows_loss)
        make_gap(flow, GAP_BUFFER,
                 flow->capture->is_snapshot ? "a new snapshot starts" : "perf's buffer was full");
    if (stretch->packets.left) {
        struct pt_config config = decoder_config(flow->capture, stretch);

        flow->decoder = allocated(pt_insn_alloc_decoder(&config));
        pt_image_set_callback(pt_insn_get_image(flow->decoder), read_code, flow);
    }
    flow->is_in_sync = flow->has_branched = false;
    flow->sync_offset = 0;
    if (flow->capture->is_snapshot && flow->has_time)
        flow->repeated_until_ns = flow->time_ns;
    return stretch->follows_loss;
}

/*
 * Decoding can start only at a PSB packet, so after an error it goes on at the next one. If libipt
 * comes back to one that it has tried, the stretch is ended, or it would be tried for ever.
 */
static void synchronize(struct pt_flow *flow)
{
    uint64_t offset = 0;

    flow->status = pt_insn_sync_forward(flow->decoder);
    flow->is_in_sync = true;
    pt_insn_get_sync_offset(flow->decoder, &offset);
    if (offset < flow->sync_offset)
        flow->status = -pte_eos;
    flow->sync_offset = offset + 1;
    flow->checked_offset = UINT64_MAX;
    if (flow->status >= 0)
        read_time(flow);
    refresh_context(flow);
}

static bool try_step(struct pt_flow *flow)
{
    if (unlikely(!flow->is_in_sync))
        synchronize(flow);
    /* An event has its own time, and the decoder's may be past it already. */
    if (flow->has_branched && flow->status >= 0 && !(flow->status & pts_event_pending)) {
        read_time(flow);
        flow->has_branched = false;
    }
    if (unlikely(flow->needs_refresh)) {
        flow->needs_refresh = false;
        refresh_context(flow);
    }
    /* libipt gives no instruction while an event is pending, so events go first. */
    if (likely(!flow->status))
        return take_instruction(flow);
    if (flow->status < 0 && flow->status != -pte_eos)
        return report_failure(flow);
    if (flow->status > 0 && flow->status & pts_event_pending)
        return take_event(flow);
    if (flow->status > 0 && !(flow->status & pts_eos))
        return take_instruction(flow);
    end_stretch(flow);
    return false;
}

bool flow_next(struct pt_flow *flow)
{
    if (unlikely(flow->is_pausing)) {
        flow->is_pausing = false;
        return make_step(flow, STEP_PAUSE, false, 0);
    }
    for (;;) {
        if (likely(flow->decoder)) {
            if (try_step(flow) && !flow->repeated_until_ns)
                return true;
            flow->is_pausing = false;
        } else if (flow->stretches_begun == flow->stream->stretches.count) {
            return false;
        } else if (begin_stretch(flow)) {
            return true;
        }
    }
}

void flow_init(struct pt_flow *flow, struct capture *capture, const struct pt_stream *stream)
{
    *flow = (struct pt_flow){.capture = capture, .stream = stream};
    if (capture->is_raw)
        flow->owner.space = space_at(&capture->spaces, 0, 0);
    refresh_context(flow);
}

void flow_deinit(struct pt_flow *flow)
{
    end_stretch(flow);
}
