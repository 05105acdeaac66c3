/*
 * A known page has an entry with the generation in which the kernel read it. To forget all pages is
 * to start a new generation, and then to wait for the threads that are still copying from one.
 */
#include <sys/uio.h>
#include <time.h>

#include "libmcount/base/base.h"

enum {
    TAG_SHIFT = KNOWN_PAGE_BITS + KNOWN_INDEX_BITS,
    /* An entry is a generation, with the top of the page's address in its low bits. */
    GENERATION_STEP = 1 << (KNOWN_ADDRESS_BITS - TAG_SHIFT),
    /* Further threads read through the kernel. */
    MAX_READERS = 1024,
    CACHE_LINE = 64,
};

struct page_reader {
    _Alignas(CACHE_LINE) uint32_t reading;
    uintptr_t sequence; /* where its thread's rseq_cs is; a later thread may have the same */
};

struct known_pages {
    uint64_t entries[1 << KNOWN_INDEX_BITS];
    struct page_reader readers[MAX_READERS];
};

uint64_t ftr_page_generation = GENERATION_STEP;
struct known_pages *ftr_known_pages; /* mapped for the first reader */
static uint32_t suspensions = 1;
static uint32_t given_up;
__thread uint32_t *ftr_reading;

static uint64_t *entry_of(uintptr_t address)
{
    return &ftr_known_pages->entries[(address >> KNOWN_PAGE_BITS) % (1 << KNOWN_INDEX_BITS)];
}

bool pages_read(void *to, uintptr_t address, size_t size)
{
    return ftr_reading && !(address >> KNOWN_ADDRESS_BITS) &&
           arch_copy_directly(to, address, size,
                              shared_load(entry_of(address)) ^ address >> TAG_SHIFT, ftr_reading);
}

uint64_t pages_generation(void)
{
    uint64_t generation = shared_load(&ftr_page_generation);

    return shared_load(&suspensions) ? 0 : generation;
}

static uintptr_t own_sequence(void)
{
    return (uintptr_t)__builtin_thread_pointer() + ftr_rseq_cs_offset;
}

static void become_reader(void)
{
    struct known_pages *mapped = shared_load(&ftr_known_pages) ? NULL : map_private(sizeof *mapped);
    struct page_reader *readers;

    if (mapped && !shared_replace(&ftr_known_pages, NULL, mapped))
        pages_unmap((uintptr_t)mapped, sizeof *mapped);
    readers = shared_load(&ftr_known_pages) ? ftr_known_pages->readers : NULL;
    if (!readers || shared_load(&readers[MAX_READERS - 1].sequence))
        return;
    for (struct page_reader *each = readers; !ftr_reading && each < readers + MAX_READERS; each++)
        if (shared_load(&each->sequence) == own_sequence() ||
            (!shared_load(&each->sequence) && shared_replace(&each->sequence, 0, own_sequence())))
            ftr_reading = &each->reading;
}

void pages_learn(uintptr_t address, uint64_t generation)
{
    if (!generation || !ftr_rseq_cs_offset || address >> KNOWN_ADDRESS_BITS ||
        pages_are_excluded(address))
        return;
    if (!ftr_reading)
        become_reader();
    if (ftr_reading)
        shared_store(entry_of(address), generation ^ address >> TAG_SHIFT);
}

/* Not by the process's id: its first thread may be gone. */
long read_through_kernel(void *to, uintptr_t address, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)address, size};
    long thread = SYSCALL(gettid);

    return SYSCALL(process_vm_readv, thread, &local, 1, &remote, 1, 0);
}

/*
 * A signal leaves `reading` set, and its handler may never return; but the kernel then clears
 * rseq_cs. A forked child has the flags of threads that it does not have, with another image.
 */
static bool is_copying(const struct page_reader *reader)
{
    uint32_t reading = shared_load(&reader->reading);
    uintptr_t sequence = 0;

    return reading && reading == ftr_process.image && reader->sequence != own_sequence() &&
           read_through_kernel(&sequence, reader->sequence, sizeof sequence) == sizeof sequence &&
           (sequence == (uintptr_t)arch_copy_sequence ||
            sequence == (uintptr_t)arch_capture_sequence);
}

/* Restarting the readers would not do: one may be in a page fault, which then ends in a signal. */
void pages_suspend(void)
{
    const struct timespec moment = {0, 10000};

    /* In this order, and the opposite of pages_generation: no page is learnt in the new one. */
    shared_add(&suspensions, 1);
    if (shared_load(&given_up))
        return;
    shared_add(&ftr_page_generation, GENERATION_STEP);
    if (!shared_load(&ftr_known_pages))
        return;
    for (size_t i = 0; i < MAX_READERS && shared_load(&ftr_known_pages->readers[i].sequence); i++)
        while (is_copying(&ftr_known_pages->readers[i]))
            SYSCALL(nanosleep, &moment, NULL);
}

void pages_resume(void)
{
    shared_add(&suspensions, -1);
}

void pages_give_up(enum slow_reads cause, uint32_t binary)
{
    if (shared_load(&given_up))
        return;
    pages_suspend();
    shared_replace(&given_up, 0, record_tag(cause, binary));
}

void pages_forget_other_threads(void)
{
    if (shared_load(&suspensions))
        pages_give_up(SLOW_FORKED, 0);
}

uint32_t pages_why_given_up(void)
{
    return shared_load(&given_up);
}

void forbid_peeking(void)
{
    pages_give_up(SLOW_SANDBOX, 0);
    shared_store(&runtime.peeking, PEEK_FORBIDDEN);
    if (runtime.pool)
        shared_store(&runtime.pool->sandboxed, 1);
}

void pages_unmap(uintptr_t start, size_t size)
{
    own_mapping_forget(start);
    pages_suspend();
    SYSCALL(munmap, start, size);
    pages_resume();
}
