#include "cmd/record/kernel/threads.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/record/unwind/rules.h"
#include "libmcount/abi/pool.h"
#include "utils/base/text.h"

/* PF_KTHREAD, among the flags in /proc/PID/stat. */
enum { KERNEL_THREAD_FLAG = 0x00200000 };

struct sampled_file {
    char *path;
    uint64_t inode;
    bool was_opened;
    struct binary *binary; /* null if the file is gone, or is another one by now */
    struct unwind_rules *rules;
    struct map functions; /* their symbols, by address */
};

/* A copy of `parent`, or empty if that is null. */
static struct memory_map *memory_map_create(const struct memory_map *parent)
{
    struct memory_map *map = allocate(1, sizeof *map);

    map->users = 1;
    if (parent) {
        map->runtime = parent->runtime;
        map->program = parent->program;
        map->ran_untraced = parent->ran_untraced;
        array_for_each(range, &parent->ranges)
            array_add(&map->ranges, *range);
    }
    return map;
}

static void memory_map_release(struct memory_map *map)
{
    if (map && --map->users == 0) {
        array_free(&map->ranges);
        map_clear(&map->stubs, free);
        free(map);
    }
}

static struct sampled_file *file_of(struct known_threads *threads,
                                    const struct file_mapping *mapping)
{
    struct sampled_file *file;

    array_for_each(known, &threads->files)
        if ((*known)->inode == mapping->inode && same_text((*known)->path, mapping->path) &&
            (!(*known)->binary || mapped_file_is_unchanged(binary_file((*known)->binary))))
            return *known;
    file = allocate(1, sizeof *file);
    file->path = copy_text(mapping->path);
    file->inode = mapping->inode;
    array_add(&threads->files, file);
    return file;
}

/* It counts as a nameless part of the runtime. The kernel may have merged it with a JIT's pages. */
static void add_generated_code(struct memory_map *map, struct known_threads *threads,
                               const struct file_mapping *mapping)
{
    for (size_t i = 0; threads->pool && i < GENERATED_RANGES; i++) {
        const struct generated_range *range = &threads->pool->generated[i];
        uint64_t first = shared_load(&range->start);
        uint64_t start = MAX(first, mapping->start);
        uint64_t end = MIN(first + shared_load(&range->size), mapping->end);

        if (start < end)
            array_add(
                &map->ranges,
                {start, end, 0, file_of(threads, &(struct file_mapping){.path = RUNTIME_MODULE})});
    }
}

void memory_map_add(struct memory_map *map, struct known_threads *threads,
                    const struct file_mapping *mapping)
{
    struct code_range added = {mapping->start, mapping->end, mapping->offset, NULL};
    bool is_anonymous = starts_with(mapping->path, "//anon");
    size_t kept = 0;

    /* A copy of the runtime can be known before the record of its memory is read. */
    array_for_each(range, &map->ranges)
        if (range->start < added.start || range->end > added.end ||
            (is_anonymous && range->start == map->runtime.start))
            map->ranges.items[kept++] = *range;
    map->ranges.count = kept;
    if (is_anonymous) {
        add_generated_code(map, threads, mapping);
        return;
    }
    added.file = file_of(threads, mapping);
    array_add(&map->ranges, added);
    map->program = map->program ?: added.file->path;
    if (same_text(basename(mapping->path), RUNTIME_NAME))
        map->runtime = added;
}

static int open_if_same(const char *path, uint64_t inode)
{
    struct stat status;

    if (stat(path, &status) || !S_ISREG(status.st_mode) || status.st_ino != inode)
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* The file may be in another mount namespace, or deleted. Only root may follow map_files. */
static int open_in_process(const struct sampled_file *file, pid_t pid)
{
    AUTO_FREE char *under_root = format_text("/proc/%d/root%s", pid, file->path);
    AUTO_FREE char *program = format_text("/proc/%d/exe", pid);
    const char *const routes[] = {under_root, file->path, program};
    mappings_t mappings = {0};
    int descriptor = -1;

    for (size_t i = 0; i < COUNT_OF(routes) && descriptor < 0; i++)
        descriptor = open_if_same(routes[i], file->inode);
    if (descriptor < 0 && file->inode)
        process_list_mappings(pid, UINT64_MAX, &mappings);
    array_for_each(mapping, &mappings) {
        AUTO_FREE char *link = format_text("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
                                           mapping->start, mapping->end);

        if (descriptor < 0 && mapping->inode == file->inode && same_text(mapping->path, file->path))
            descriptor = open_if_same(link, file->inode);
    }
    mappings_free(&mappings);
    return descriptor;
}

static void open_file(struct sampled_file *file, pid_t pid)
{
    file->was_opened = true;
    if (same_text(file->path, VDSO_PATH)) {
        file->rules = unwind_rules_of_vdso();
        return;
    }
    file->binary = binary_create(open_in_process(file, pid), file->path);
    file->rules = file->binary ? unwind_rules_create(file->binary) : NULL;
}

static struct kernel_symbol *symbol_in(struct sampled_file *file, uint64_t offset,
                                       struct kernel_symbols *symbols)
{
    struct symbol found = {.name = ""};
    AUTO_FREE char *unversioned = NULL;
    struct kernel_symbol *symbol;
    uint64_t address;

    if (file->binary && binary_address_of(file->binary, offset, &address))
        found = binary_function_at(file->binary, address);
    symbol = map_get(&file->functions, found.address);
    if (symbol)
        return symbol;
    unversioned = copy_prefix(found.name, strcspn(found.name, "@"));
    symbol = kernel_symbol_add(symbols, (struct kernel_symbol){.name = unversioned,
                                                               .module = file->path,
                                                               .address = found.address,
                                                               .size = found.size});
    map_put(&file->functions, found.address, symbol);
    return symbol;
}

static const struct code_range *range_at(const struct memory_map *map, uint64_t address)
{
    for (size_t i = map->ranges.count; i-- > 0;)
        if (address >= map->ranges.items[i].start && address < map->ranges.items[i].end)
            return &map->ranges.items[i];
    return NULL;
}

const char *memory_map_path(const struct memory_map *map, uint64_t address)
{
    const struct code_range *range = range_at(map, address);

    return range ? range->file->path : NULL;
}

static struct sampled_file *file_at(const struct memory_map *map, pid_t pid, uint64_t address,
                                    uint64_t *offset)
{
    const struct code_range *range = range_at(map, address);

    if (!range)
        return NULL;
    if (!range->file->was_opened)
        open_file(range->file, pid);
    *offset = address - range->start + range->offset;
    return range->file;
}

struct kernel_symbol *memory_map_symbol(const struct memory_map *map, pid_t pid, uint64_t address,
                                        struct kernel_symbols *symbols)
{
    uint64_t offset;
    struct sampled_file *file = file_at(map, pid, address, &offset);

    return file ? symbol_in(file, offset, symbols) : NULL;
}

struct unwind_rules *memory_map_rules(const struct memory_map *map, pid_t pid, uint64_t address,
                                      uint64_t *offset)
{
    const struct sampled_file *file = file_at(map, pid, address, offset);

    return file ? file->rules : NULL;
}

uint32_t memory_map_site(const struct memory_map *map, pid_t pid, uint64_t address,
                         struct sites *sites)
{
    uint64_t offset;
    const struct sampled_file *file = file_at(map, pid, address, &offset);

    return file && file->binary && !memory_map_is_runtime(map, address)
               ? sites_number(sites, file->binary, offset)
               : 0;
}

static void look_up(struct kernel_thread *thread)
{
    struct thread_status status;

    if (!process_read_status(thread->pid, thread->tid, &status))
        return;
    kernel_thread_rename(thread, status.name, strlen(status.name));
    thread->is_kernel = status.flags & KERNEL_THREAD_FLAG;
}

static void destroy(void *item)
{
    struct known_thread *thread = item;

    if (!thread)
        return;
    memory_map_release(thread->memory);
    map_clear(&thread->events, NULL);
    free(thread);
}

static struct known_thread *add(struct known_threads *threads, uint32_t pid, uint32_t tid)
{
    struct known_thread *known = allocate(1, sizeof *known);

    known->thread = (struct kernel_thread){.pid = pid, .tid = tid};
    destroy(map_put(&threads->by_tid, tid, known));
    return known;
}

struct known_thread *threads_get(struct known_threads *threads, uint32_t pid, uint32_t tid,
                                 const char *name)
{
    struct known_thread *known = map_get(&threads->by_tid, tid);

    if (known && known->thread.pid == pid)
        return known;
    known = add(threads, pid, tid);
    name = tid ? name : "idle";
    if (name)
        kernel_thread_rename(&known->thread, name, TASK_NAME_SIZE);
    else
        look_up(&known->thread);
    return known;
}

struct known_thread *threads_fork(struct known_threads *threads, const struct known_thread *parent,
                                  uint32_t pid, uint32_t tid)
{
    struct known_thread *child;

    if (tid == parent->thread.tid)
        return NULL;
    child = add(threads, pid, tid);
    kernel_thread_rename(&child->thread, parent->thread.name, TASK_NAME_SIZE);
    child->thread.is_kernel = parent->thread.is_kernel;
    child->is_followed = true;
    if (parent->memory && pid == parent->thread.pid)
        (child->memory = parent->memory)->users++;
    else if (parent->memory)
        child->memory = memory_map_create(parent->memory);
    return child;
}

void threads_exec(struct known_thread *thread)
{
    memory_map_release(thread->memory);
    thread->memory = memory_map_create(NULL);
    thread->thread.is_kernel = thread->has_exited = false;
}

void threads_forget(struct known_threads *threads, uint32_t tid)
{
    destroy(map_remove(&threads->by_tid, tid));
}

void threads_forget_all(struct known_threads *threads)
{
    map_clear(&threads->by_tid, destroy);
}

struct memory_map *threads_memory(struct known_threads *threads, struct known_thread *thread)
{
    struct known_thread *leader;
    mappings_t mappings = {0};

    if (thread->memory)
        return thread->memory;
    leader = threads_get(threads, thread->thread.pid, thread->thread.pid, NULL);
    if (!leader->memory) {
        leader->memory = memory_map_create(NULL);
        leader->memory->ran_untraced = true;
        process_list_mappings(thread->thread.pid, UINT64_MAX, &mappings);
        /* A leader that has ended has none. */
        if (!mappings.count)
            process_list_mappings(thread->thread.tid, UINT64_MAX, &mappings);
        array_for_each(mapping, &mappings)
            if (mapping->executable)
                memory_map_add(leader->memory, threads, mapping);
        mappings_free(&mappings);
    }
    leader->memory->users += leader != thread;
    return thread->memory = leader->memory;
}

void threads_add_runtime(struct known_threads *threads, pid_t pid, uint64_t start, const char *path)
{
    struct memory_map *map = threads_memory(threads, threads_get(threads, pid, pid, NULL));
    struct stat status = {0};
    struct sampled_file *file;
    struct loadable loadable;

    stat(path, &status);
    file = file_of(threads, &(struct file_mapping){.inode = status.st_ino, .path = (char *)path});
    if (!file->was_opened)
        open_file(file, getpid());
    if (!file->binary || !loadable_init(&loadable, binary_file(file->binary)->elf))
        return;
    map->runtime = (struct code_range){start, start + loadable.end, 0, file};
    array_add(&map->ranges, map->runtime);
    loadable_deinit(&loadable);
}

void threads_deinit(struct known_threads *threads)
{
    threads_forget_all(threads);
    array_for_each(file, &threads->files) {
        map_clear(&(*file)->functions, NULL);
        unwind_rules_destroy((*file)->rules);
        binary_destroy((*file)->binary);
        free((*file)->path);
        free(*file);
    }
    array_free(&threads->files);
}
