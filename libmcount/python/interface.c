/* Finds the interpreter's functions, and makes calls of them harmless to the program. */
#include "libmcount/python/python.h"

struct python_interface py;

/* In the loader's order, as a program can have its own copy of a library's object. */
static void *find_definition(const char *name)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        const ElfW(Sym) *symbol = find_symbol(map, name);

        if (symbol)
            return (void *)(map->l_addr + symbol->st_value);
    }
    return NULL;
}

#define BIND_OBJECT(type, name) is_whole &= (py.name = find_definition(#name)) != NULL;
#define BIND_FUNCTION(result, name, parameters) BIND_OBJECT(result, name)

bool python_bind(void)
{
    bool is_whole = true;

    PYTHON_INTERFACE(BIND_FUNCTION, BIND_OBJECT)
    return is_whole;
}

struct python_errors python_errors_save(void)
{
    struct python_errors errors = {.number = *NEXT(__errno_location)()};

    py.PyErr_Fetch(&errors.exception[0], &errors.exception[1], &errors.exception[2]);
    return errors;
}

void python_errors_restore(const struct python_errors *errors)
{
    py.PyErr_Restore(errors->exception[0], errors->exception[1], errors->exception[2]);
    *NEXT(__errno_location)() = errors->number;
}

long python_number(struct py_object *object, const char *attribute)
{
    struct py_object *value = object ? py.PyObject_GetAttrString(object, attribute) : NULL;
    long number = value && value->type == py.PyLong_Type ? py.PyLong_AsLong(value) : 0;

    py.Py_DecRef(value);
    py.PyErr_Clear();
    return number;
}
