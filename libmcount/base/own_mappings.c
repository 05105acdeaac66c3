/* Lists what a copy of the runtime maps, so that leaving can unmap it. A hook may come here. */
#include "libmcount/base/base.h"

static bool is_listing;

static struct own_mapping *list(void)
{
    return (struct own_mapping *)ftr_injection.mappings;
}

bool own_mappings_start(void)
{
    if (!list())
        ftr_injection.mappings = (uintptr_t)map_private(MAX_OWN_MAPPINGS * sizeof *list());
    return is_listing = list();
}

/* One that finds no room stays mapped. */
void own_mapping_add(uintptr_t start, size_t size, bool is_inherited)
{
    for (uint32_t i = 0, count; is_listing && i < MAX_OWN_MAPPINGS; i++) {
        if (shared_load(&list()[i].start) || !shared_replace(&list()[i].start, 0, start))
            continue;
        list()[i].pid = is_inherited ? 0 : SYSCALL(getpid);
        shared_store(&list()[i].pages, (size + ARCH_PAGE_SIZE - 1) / ARCH_PAGE_SIZE);
        while ((count = shared_load(&ftr_injection.mapping_count)) <= i)
            shared_replace(&ftr_injection.mapping_count, count, i + 1);
        return;
    }
}

static struct own_mapping take(struct own_mapping *entry)
{
    struct own_mapping taken = *entry;

    shared_store(&entry->pages, 0);
    shared_store(&entry->start, 0);
    return taken;
}

void own_mapping_forget(uintptr_t address)
{
    for (uint32_t i = 0; is_listing && i < shared_load(&ftr_injection.mapping_count); i++) {
        uintptr_t start = shared_load(&list()[i].start);

        if (start && (address - start) / ARCH_PAGE_SIZE < shared_load(&list()[i].pages) &&
            start == shared_load(&list()[i].start))
            take(&list()[i]);
    }
}

/* Each goes from the list first, so that a child which is forked meanwhile unmaps none twice. */
void own_mappings_unmap_all(void)
{
    for (uint32_t i = 0; i < ftr_injection.mapping_count; i++) {
        struct own_mapping each = take(&list()[i]);

        if (each.start && each.pages && (!each.pid || each.pid == SYSCALL(getpid)))
            SYSCALL(munmap, each.start, (size_t)each.pages * ARCH_PAGE_SIZE);
    }
    ftr_injection.mapping_count = 0;
}
