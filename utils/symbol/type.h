/* What ftr needs of a type: enough to tell where a call passes it, and to show a value of it. */
#ifndef FTR_UTILS_SYMBOL_TYPE_H
#define FTR_UTILS_SYMBOL_TYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { POINTER_SIZE = 8 };

enum type_kind {
    TYPE_UNKNOWN,
    TYPE_SIGNED,
    TYPE_UNSIGNED,
    TYPE_HEX,
    TYPE_OCTAL,
    TYPE_WORD, /* an integer or a pointer: nothing says which */
    TYPE_BOOL,
    TYPE_CHAR,
    TYPE_ENUM,
    TYPE_FLOAT,       /* IEEE 754, of 2, 4, 8 or 16 bytes */
    TYPE_LONG_DOUBLE, /* the architecture's */
    TYPE_COMPLEX,     /* two of `target` */
    TYPE_POINTER,     /* to `target`, or to something that is not shown */
    TYPE_REFERENCE,
    TYPE_FUNCTION_POINTER,
    TYPE_TEXT,   /* a pointer to characters */
    TYPE_STRING, /* an object with a pointer to characters and their count, like std::string */
    TYPE_STRUCT,
    TYPE_UNION,
    TYPE_ARRAY, /* `count` of `target` */
    TYPE_VECTOR,
};

enum passing {
    PASS_BY_VALUE,
    PASS_BY_ADDRESS, /* a C++ class that is not trivial for the purposes of calls */
    PASS_UNKNOWN,
};

struct member {
    const char *name; /* empty for a base class or an anonymous member */
    const struct type *type;
    uint64_t bit_offset;
    uint64_t bit_size; /* 0 unless it is a bit-field */
    bool is_artificial;
};

struct enumerator {
    const char *name;
    uint64_t value;
    uint64_t mask; /* among flags, the field that must equal the value; 0 for its own bits */
};

struct type {
    enum type_kind kind;
    enum passing passing;
    const char *name; /* of a class, or null */
    uint64_t size;
    uint64_t alignment;
    const struct type *target;
    size_t count; /* of members, enumerators or elements */
    const struct member *members;
    const struct enumerator *enumerators;
    const struct pointer_origin *origin; /* of a pointer from DWARF, for type_pointee */
    bool has_virtual_base;               /* which is not among its members */
    bool is_signed;                      /* an enum */
    bool is_flags;                       /* an enum whose values may be combined */
    uint8_t pointer_at;                  /* a string's */
    uint8_t length_at;
};

/* libstdc++'s. */
#define STD_STRING_TYPE                                                                            \
    {                                                                                              \
        .kind = TYPE_STRING, .passing = PASS_BY_ADDRESS, .size = 32, .alignment = 8,               \
        .length_at = 8                                                                             \
    }

#define SCALAR_TYPE(type_kind, bytes)                                                              \
    {                                                                                              \
        .kind = (type_kind), .size = (bytes), .alignment = (bytes)                                 \
    }

static inline bool is_floating(const struct type *type)
{
    return type->kind == TYPE_FLOAT || type->kind == TYPE_LONG_DOUBLE;
}

static inline bool is_aggregate(const struct type *type)
{
    return type->kind >= TYPE_STRING || type->kind == TYPE_COMPLEX;
}

#endif
