/*
 * What the runtime knows of each living code object, by its address. The interpreter reuses
 * addresses, so the runtime stands in front of the code type's destructor. A code object's extra
 * words would be simpler, but using one has every other user's destructor called for it.
 *
 * An entry is never unlinked, as a subinterpreter can destroy code without this one's lock.
 */
#include "libmcount/python/python.h"

enum { BUCKETS = 1 << 15 };

static struct known_code **buckets;
static LAZY_ARRAY(struct known_code) entries;
static uint32_t entry_count;
static void (*destroy)(struct py_object *code);

static inline struct known_code **bucket_of(const struct py_object *code)
{
    return &buckets[(uintptr_t)code / sizeof *code % BUCKETS];
}

static inline struct known_code *find_in(struct known_code **bucket, const struct py_object *code)
{
    struct known_code *entry = shared_load(bucket);

    while (entry && shared_load(&entry->code) != code)
        entry = entry->next;
    return entry;
}

struct known_code *codes_find(const struct py_object *code)
{
    return find_in(bucket_of(code), code);
}

struct known_code *codes_obtain(const struct py_object *code)
{
    struct known_code **bucket = bucket_of(code);
    struct known_code *entry = find_in(bucket, code) ?: find_in(bucket, NULL);

    if (!entry && (entry = lazy_item(&entries, entry_count))) {
        entry_count++;
        entry->next = *bucket;
        shared_store(bucket, entry);
    }
    if (entry)
        shared_store(&entry->code, code);
    return entry;
}

static void forget(struct known_code *entry)
{
    entry->key = 0;
    entry->name = NULL;
    shared_store(&entry->code, NULL);
}

static void forget_and_destroy(struct py_object *code)
{
    struct known_code *entry = codes_find(code);

    if (entry) {
        py.Py_DecRef(entry->name);
        forget(entry);
    }
    destroy(code);
}

bool codes_start(void)
{
    /* An earlier interpreter may have left some undestroyed. */
    for (uint32_t i = 0; i < entry_count; i++)
        forget(lazy_item(&entries, i));
    if (!buckets && (buckets = map_private(BUCKETS * sizeof(void *)))) {
        destroy = py.PyCode_Type->destroy;
        py.PyCode_Type->destroy = forget_and_destroy;
    }
    return buckets;
}
