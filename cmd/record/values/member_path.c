#include "cmd/record/values/member_path.h"

#include "utils/base/text.h"
#include "utils/symbol/dwarf_type.h"
#include "utils/trace/value_name.h"

enum { DEEPEST_BASE = 16, MOST_LISTED = 400 /* bytes of names */ };

struct path_walk {
    struct member_path *path;
    const char *name;
    int length; /* of the part of the name that has been followed */
    struct error *error;
};

static bool has_members(const struct type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

static bool is_pointer(const struct type *type)
{
    return type->kind == TYPE_POINTER || type->kind == TYPE_TEXT || type->kind == TYPE_REFERENCE;
}

/* A class's own member hides one of a base class. The offset is from the start of `type`. */
static bool find_member(const struct type *type, struct path_step step, int depth,
                        struct member *found)
{
    for (size_t i = 0; i < type->count; i++) {
        *found = type->members[i];
        if (strlen(found->name) == step.length && !memcmp(found->name, step.member, step.length))
            return true;
    }
    for (size_t i = 0; i < type->count && depth < DEEPEST_BASE; i++) {
        const struct member *inner = &type->members[i];

        if (!*inner->name && has_members(inner->type) &&
            find_member(inner->type, step, depth + 1, found)) {
            found->bit_offset += inner->bit_offset;
            return true;
        }
    }
    return false;
}

static bool find_first_pointer(const struct type *type, int depth, struct member *found)
{
    for (size_t i = 0; i < type->count && depth < DEEPEST_BASE; i++) {
        const struct member *inner = &type->members[i];

        *found = *inner;
        if (is_pointer(inner->type))
            return true;
        if (has_members(inner->type) && find_first_pointer(inner->type, depth + 1, found)) {
            found->bit_offset += inner->bit_offset;
            return true;
        }
    }
    return false;
}

static bool is_smart_pointer(const struct type *type)
{
    return type->kind == TYPE_STRUCT && type->name &&
           (starts_with(type->name, "unique_ptr<") || starts_with(type->name, "shared_ptr<"));
}

struct member_list {
    bytes_t names;
    size_t unlisted;
    bool has_unread_base;
    struct suggestion suggestion;
};

static void list_members(const struct type *type, int depth, struct member_list *list)
{
    list->has_unread_base |= type->has_virtual_base;
    for (const struct member *member = type->members; member < type->members + type->count;
         member++) {
        list->has_unread_base |= !*member->name && member->type->kind == TYPE_UNKNOWN;
        if (!*member->name && has_members(member->type) && depth < DEEPEST_BASE)
            list_members(member->type, depth + 1, list);
        if (!*member->name || member->is_artificial)
            continue;
        suggestion_offer(&list->suggestion, member->name);
        if (list->names.count < MOST_LISTED)
            bytes_put_item(&list->names, ", ", member->name);
        else
            list->unlisted++;
    }
}

static bool fail_without_member(const struct path_walk *walk, struct path_step step)
{
    const struct type *type = walk->path->type;
    AUTO_FREE char *typed = copy_prefix(step.member, step.length), *guess = NULL, *more = NULL;
    struct member_list list = {.suggestion.typed = typed};

    list_members(type, 0, &list);
    guess = list.suggestion.best ? format_text(" (did you mean %s?)", list.suggestion.best) : NULL;
    more = list.unlisted ? format_text(" and %zu more", list.unlisted) : NULL;
    error_set(walk->error, "%.*s%s%s%s has no member %s%s; it has %s%s%s", walk->length, walk->name,
              type->name && *type->name ? " (" : "", type->name ?: "",
              type->name && *type->name ? ")" : "", typed, guess ?: "",
              list.names.count ? bytes_as_text(&list.names) : "none", more ?: "",
              list.has_unread_base
                  ? ", and ftr cannot look into a base class that is virtual or only declared"
                  : "");
    array_free(&list.names);
    return false;
}

static void move_to(struct member_path *path, const struct member *member)
{
    array_last(&path->places)->bit_offset += member->bit_offset;
    path->type = member->type;
    path->bit_size = member->bit_size;
}

static bool load_pointer(struct path_walk *walk)
{
    struct member_path *path = walk->path;
    struct error cause;

    path->type = type_pointee(path->type, &cause);
    array_last(&path->places)->name_length = walk->length;
    array_add(&path->places, {0});
    return path->type || fail(walk->error, "%.*s %s", walk->length, walk->name, cause.text);
}

/* As in a debugger, `.` and `->` both go through a pointer if there is one. */
static bool take_member(struct path_walk *walk, struct path_step step)
{
    struct member_path *path = walk->path;
    struct member member;

    if (is_smart_pointer(path->type) && !find_member(path->type, step, 0, &member) &&
        find_first_pointer(path->type, 0, &member))
        move_to(path, &member);
    if (is_pointer(path->type) && !load_pointer(walk))
        return false;
    if (!has_members(path->type))
        return fail(walk->error, "%.*s %s", walk->length, walk->name,
                    path->type->kind == TYPE_UNKNOWN  ? "is of a type that ftr cannot read"
                    : path->type->kind == TYPE_STRING ? "is a string, which is recorded whole"
                    : path->type->kind == TYPE_ARRAY || is_pointer(path->type)
                        ? "has no members; choose an element first, as with [0]"
                        : "is no struct, and points to none");
    if (!find_member(path->type, step, 0, &member))
        return fail_without_member(walk, step);
    move_to(path, &member);
    return true;
}

/* An array of one element, or of none, ends a struct that is longer than its type. */
static bool take_element(struct path_walk *walk, uint64_t index)
{
    struct member_path *path = walk->path;
    const struct type *type = path->type;

    if (type->kind == TYPE_ARRAY && type->count > 1 && index >= type->count)
        return fail(walk->error, "%.*s has only %zu elements", walk->length, walk->name,
                    type->count);
    if (type->kind == TYPE_ARRAY)
        path->type = type->target;
    else if (!is_pointer(type))
        return fail(walk->error, "%.*s is neither an array nor a pointer", walk->length,
                    walk->name);
    else if (!load_pointer(walk))
        return false;
    array_last(&path->places)->bit_offset += 8 * MIN(index * path->type->size, UINT32_MAX);
    return true;
}

bool member_path_find(struct member_path *path, const char *name, size_t root_length,
                      const struct type *root, bool indirect, struct error *error)
{
    struct path_walk walk = {path, name, root_length, error};
    const char *next = name + root_length;

    *path = (struct member_path){.type = root};
    array_add(&path->places, {0, root_length});
    if (indirect)
        array_add(&path->places, {0});
    for (struct path_step step; path_next(&next, &step); walk.length = next - name) {
        if (path->type->kind == TYPE_REFERENCE && !load_pointer(&walk))
            return false;
        if (!(step.member ? take_member(&walk, step) : take_element(&walk, step.index)))
            return false;
        if (array_last(&path->places)->bit_offset / 8 > INT32_MAX)
            return fail(error, "%s is more than 2 GB into its object", name);
    }
    if (path->type->kind == TYPE_REFERENCE)
        path->type = type_with_target(path->type);
    return true;
}
