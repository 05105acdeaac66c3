#include "utils/import/spaces.h"

struct space *spaces_exec(struct spaces *spaces, uint64_t pid, uint64_t time_ns)
{
    struct space *space = allocate(1, sizeof *space);

    *space = (struct space){.pid = pid, .start_ns = time_ns, .end_ns = UINT64_MAX};
    space->earlier = map_put(&spaces->latest, pid, space);
    if (space->earlier) {
        space->earlier->end_ns = time_ns;
        space->parent_pid = space->earlier->parent_pid;
    }
    return space;
}

struct space *spaces_fork(struct spaces *spaces, uint64_t pid, uint64_t parent_pid,
                          uint64_t time_ns)
{
    struct space *parent = map_get(&spaces->latest, parent_pid);
    struct space *space = spaces_exec(spaces, pid, time_ns);

    space->inherited = parent;
    space->parent_pid = parent_pid;
    return space;
}

struct space *space_at(struct spaces *spaces, uint64_t pid, uint64_t time_ns)
{
    struct space *space = map_get(&spaces->latest, pid);

    if (!space)
        return spaces_exec(spaces, pid, 0);
    while (space->earlier && space->start_ns > time_ns)
        space = space->earlier;
    return space;
}

void spaces_deinit(struct spaces *spaces)
{
    for (struct space *space; (space = map_pop(&spaces->latest));) {
        for (struct space *earlier; space; space = earlier) {
            earlier = space->earlier;
            array_free(&space->mappings);
            free(space);
        }
    }
}

static bool covers(const struct space_mapping *mapping, uint64_t address)
{
    return mapping->start <= address && address < mapping->end;
}

const struct space_mapping *mapping_at(const struct space *space, uint64_t address,
                                       uint64_t time_ns)
{
    uint64_t until_ns = time_ns;
    const struct space *each = space;

    do {
        for (size_t i = array_count_up_to(&each->mappings, time_ns, until_ns); i--;)
            if (covers(&each->mappings.items[i], address))
                return &each->mappings.items[i];
        until_ns = each->start_ns;
    } while ((each = each->inherited));
    array_for_each(mapping, &space->mappings)
        if (covers(mapping, address))
            return mapping;
    return NULL;
}

uint64_t space_next_change_ns(const struct space *space, uint64_t time_ns)
{
    size_t past = array_count_up_to(&space->mappings, time_ns, time_ns);

    return past < space->mappings.count ? space->mappings.items[past].time_ns : UINT64_MAX;
}
