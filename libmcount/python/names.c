/* Finds the name and the place of what is called. It runs none of the program's code for that. */
#include "libmcount/python/python.h"

struct python_function {
    enum python_form form;
    uint32_t line;
    uint32_t binary;
    char owner[PYTHON_NAME_SIZE];
    char name[PYTHON_NAME_SIZE];
    char file[PYTHON_FILE_SIZE];
};

static void copy_end(char *to, size_t size, const char *text)
{
    size_t length = text_length(text);

    text_append(to, length < size ? text : text + length - (size - 1));
}

/* `text` may be null, or no string at all. */
static void copy_text_of(char *to, size_t size, struct py_object *text)
{
    struct py_object *bytes =
        text ? py.PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape") : NULL;

    if (bytes)
        copy_end(to, size, py.PyBytes_AsString(bytes));
    py.Py_DecRef(bytes);
    py.PyErr_Clear();
}

static void copy_attribute(char *to, size_t size, struct py_object *object, const char *name)
{
    struct py_object *text = py.PyObject_GetAttrString(object, name);

    copy_text_of(to, size, text);
    py.Py_DecRef(text);
}

/* A new reference, or null. */
static struct py_object *qualified_name(struct py_object *code)
{
    const struct known_code *known = codes_find(code);
    struct py_object *name = known ? known->name : NULL;

    if (python_minor >= QUALIFIED_MINOR)
        return py.PyObject_GetAttrString(code, "co_qualname");
    py.Py_IncRef(name);
    return name ?: py.PyObject_GetAttrString(code, "co_name");
}

/* What comes between the name of this code and the names that it defines; null for a module. */
static const char *separator_in(struct py_object *code)
{
    bool is_function = python_number(code, "co_flags") & PY_CODE_OF_FUNCTION;
    char name[sizeof "<listcomp>"] = "";

    copy_attribute(name, sizeof name, code, "co_name");
    if (!is_function)
        return text_equals(name, "<module>") ? NULL : ".";
    return *name != '<' || text_equals(name, "<lambda>") ? ".<locals>." : ".";
}

/* Before 3.11, code has only its own name. But the code that defines it has always run before. */
static void qualify_inner_code(struct py_object *code)
{
    const char *separator = separator_in(code);
    struct py_object *outer = separator ? qualified_name(code) : NULL;
    struct py_object *constants = outer ? py.PyObject_GetAttrString(code, "co_consts") : NULL;

    for (ssize_t i = constants ? py.PyTuple_Size(constants) : 0; i-- > 0;) {
        struct py_object *inner = py.PyTuple_GetItem(constants, i), *name;
        struct known_code *known = inner->type == py.PyCode_Type ? codes_obtain(inner) : NULL;

        if (!known || known->name || !(name = py.PyObject_GetAttrString(inner, "co_name")))
            continue;
        known->name = py.PyUnicode_FromFormat("%U%s%U", outer, separator, name);
        py.Py_DecRef(name);
    }
    py.Py_DecRef(constants);
    py.Py_DecRef(outer);
    py.PyErr_Clear();
}

static void describe_code(struct py_object *code, struct python_function *function)
{
    struct py_object *globals = py.PyEval_GetGlobals(), *name = qualified_name(code);

    function->form = PYTHON_CODE;
    copy_text_of(function->name, sizeof function->name, name);
    py.Py_DecRef(name);
    function->line = python_number(code, "co_firstlineno");
    copy_attribute(function->file, sizeof function->file, code, "co_filename");
    copy_text_of(function->owner, sizeof function->owner,
                 globals ? py.PyDict_GetItemString(globals, "__name__") : NULL);
}

static const struct py_type *definer_among(const struct py_type *type,
                                           const struct py_method_definition *definition)
{
    for (; type; type = type->base)
        for (const struct py_method_definition *each = type->methods; each && each->name; each++)
            if (each == definition)
                return type;
    return NULL;
}

/* The type that defines it, not that of the object, which could be any of its subclasses. */
static const struct py_type *owner_of(const struct py_object *called)
{
    const struct py_c_function *function = (const void *)called;
    const struct py_object *self = function->self;

    if (called->type == py.PyMethodDescr_Type)
        return ((const struct py_method_descriptor *)called)->owner;
    if (!self)
        return NULL;
    return definer_among(self->type, function->definition)
               ?: self->type->flags & PY_TYPE_OF_TYPES
                  ? definer_among((const struct py_type *)self, function->definition)
                  : NULL;
}

static void describe_builtin(struct py_object *called, struct python_function *function)
{
    const struct py_method_definition *definition = definition_of(called);
    const struct py_type *owner = owner_of(called);

    function->form = owner ? PYTHON_METHOD : PYTHON_FUNCTION;
    copy_end(function->name, sizeof function->name, definition->name ?: "");
    if (owner)
        copy_end(function->owner, sizeof function->owner, owner->name);
    else
        copy_text_of(function->owner, sizeof function->owner,
                     ((struct py_c_function *)called)->module_name);
    with_tables_locked() {
        struct module module = module_at((uintptr_t)definition->code);

        if (module.start != module_at((uintptr_t)py.Py_DecRef).start &&
            module.start != (uintptr_t)__ehdr_start)
            function->binary = module.binary;
    }
}

static uint64_t add_to_hash(uint64_t hash, const char *text)
{
    do
        hash = hash_byte(hash, *text);
    while (*text++);
    return hash;
}

static uint64_t hash_of(const struct python_function *function)
{
    uint64_t numbers = (uint64_t)function->line << 32 | function->binary << 8 | function->form;

    return add_to_hash(
        add_to_hash(add_to_hash(HASH_START ^ numbers, function->owner), function->name),
        function->file);
}

/* Returns its place in the pool, or 0. */
static uint32_t write_name(const struct python_function *function)
{
    struct python_name name = {function->line, function->form, function->binary, ""};
    char *end = text_append(text_append(name.texts, function->owner) + 1, function->name) + 1;
    uint32_t size = text_append(end, function->file) + 1 - (char *)&name, place;
    unsigned char(*block)[PYTHON_NAME_BLOCK];

    do {
        if (shared_load(&runtime.pool->python_names_used) >= PYTHON_NAME_SPACE)
            return 0;
        place = shared_add(&runtime.pool->python_names_used, size) - size + 1;
    } while (place % PYTHON_NAME_BLOCK + size > PYTHON_NAME_BLOCK);
    block = place < PYTHON_NAME_SPACE
                ? lazy_item(&pool_arrays.python_names, place / PYTHON_NAME_BLOCK)
                : NULL;
    if (!block)
        return 0;
    copy_bytes(*block + place % PYTHON_NAME_BLOCK, &name, size);
    return place;
}

uint32_t names_probe_of(struct py_object *called)
{
    struct python_errors errors = python_errors_save();
    struct python_function function = {0};
    enum loss_cause cause;
    uint32_t id, *place;
    uint64_t hash;

    (called->type == py.PyCode_Type ? describe_code : describe_builtin)(called, &function);
    python_errors_restore(&errors);
    hash = hash_of(&function);
    id = pool_probe((struct probe){hash >> 32, PYTHON_BINARY, .distance = hash >> 16}, &cause);
    if (!id) {
        pool_count_loss(cause, 1);
        return 0;
    }
    place = &lazy_item(&pool_arrays.probes, id)->form;
    if (!shared_load(place))
        shared_replace(place, 0, write_name(&function));
    return id;
}

static __attribute__((noinline)) uintptr_t make_key(struct py_object *code)
{
    /* Above the address of any built-in function, and below SITE_HIDDEN. */
    const uintptr_t lowest_key = (uintptr_t)1 << 62;
    uint64_t start = pool_ticks(), key;
    struct python_errors errors = python_errors_save();
    struct python_function function = {0};
    struct known_code *known;

    describe_code(code, &function);
    key = lowest_key + hash_of(&function) % lowest_key;
    if ((known = codes_obtain(code)))
        known->key = key;
    if (python_minor < QUALIFIED_MINOR)
        qualify_inner_code(code);
    python_errors_restore(&errors);
    record_stall(start);
    return key;
}

uintptr_t names_key_of(struct py_object *code)
{
    const struct known_code *known = codes_find(code);

    return known && known->key ? known->key : make_key(code);
}
