/* Keeps, for each return address, what the recorder has said about unwinding from there. */
#include "libmcount/resources/resources.h"

/* A recent frame is one word: its caller and its address, above its own probe. */
enum { PROBE_BITS = 22 };
_Static_assert(MAX_PROBES == 1 << PROBE_BITS && MOST_ADDRESSES <= 1 << (64 - 2 * PROBE_BITS),
               "they fit");

struct address_table *address_table;

bool addresses_refresh(void)
{
    if (!shared_load(&address_table) || shared_load(&address_table->unloads) != unload_count)
        with_tables_locked() {
            struct address_table *table = address_table ?: map_private(sizeof *table);

            for (uint32_t i = 1; table && i <= table->count; i++)
                if (!lazy_item(&table->items, i)->permanent)
                    shared_store(&lazy_item(&table->items, i)->address, 0);
            if (table)
                shared_store(&table->unloads, unload_count);
            shared_store(&address_table, table);
            sites_note_use();
        }
    return address_table;
}

/* One that was forgotten at a dlclose, and is the same now. The recorder need not be asked. */
static struct known_address *find_forgotten(uintptr_t address, const struct step_request *request)
{
    for (uint32_t number = *address_bucket(address); number;) {
        struct known_address *known = lazy_item(&address_table->items, number);

        if (!known->address && known->binary == request->binary && known->offset == request->offset)
            return known;
        number = known->next;
    }
    return NULL;
}

static struct known_address *add(uintptr_t address, struct step_request request)
{
    uint32_t number = address_table->count + 1, *bucket = address_bucket(address);
    struct known_address *known =
        number < MOST_ADDRESSES ? lazy_item(&address_table->items, number) : NULL;

    if (!known || (request.binary && !pool_exchange(REQUEST_STEP, &request, sizeof request)))
        return NULL;
    /* First, so that a child which is forked half-way through leaves this item alone. */
    shared_store(&address_table->count, number);
    *known = (struct known_address){0,     *bucket,     number, request.offset, request.binary,
                                    false, request.step};
    shared_store(bucket, number);
    return known;
}

static struct known_address *find_or_add(uintptr_t address)
{
    /* Static, as the lock is held and the stack may be small. */
    static struct dl_find_object found;
    struct known_address *known = address_find(address);
    struct module module = module_recall(address - 1);
    struct step_request request = {0};

    if (known)
        return known;
    if (!module.end && module_find(address - 1, &found))
        module = module_at(address - 1);
    /* Code that is in no binary ends every stack, and is remembered as such. */
    if (module.binary)
        request = (struct step_request){module.binary, .offset = address - module.start};
    known = find_forgotten(address, &request) ?: add(address, request);
    if (known) {
        known->permanent = module.permanent;
        shared_store(&known->address, address);
    }
    return known;
}

const struct known_address *address_learn(uintptr_t address)
{
    uint64_t start = pool_ticks();
    struct known_address *known;

    with_tables_locked()
        known = find_or_add(address);
    record_stall(start);
    return known;
}

uint32_t frame_of(uint32_t caller, const struct known_address *known, bool is_callee)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t key = (uint64_t)known->number << PROBE_BITS | caller;
    uint64_t *place = &address_table->recent_frames[(key * golden_ratio >> 40) % RECENT_FRAMES];
    uint64_t recent = shared_load(place);
    enum loss_cause cause;
    uint32_t frame;

    if (recent >> PROBE_BITS == key)
        return recent % MAX_PROBES;
    frame = pool_probe(
        (struct probe){known->offset, known->binary, is_callee, caller ?: NO_CALLER, SITE_OF_FRAME},
        &cause);
    if (frame)
        shared_store(place, key << PROBE_BITS | frame);
    return frame;
}
