#include "cmd/record/values/scalar_text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "utils/base/text.h"

/* Past this, a value of no known type is more likely an address or a set of bits than a count. */
enum { LARGEST_PLAIN_WORD = 999999 };

static bool is_signed(const struct type *type)
{
    return type->kind == TYPE_SIGNED || type->kind == TYPE_WORD || type->kind == TYPE_CHAR ||
           (type->kind == TYPE_ENUM && type->is_signed);
}

static wide_t low_bits(wide_t value, unsigned bits)
{
    return bits < 128 ? value & (((wide_t)1 << bits) - 1) : value;
}

wide_t widen(const struct type *type, wide_t value, unsigned bits)
{
    bool negative = is_signed(type) && bits && value >> (bits - 1) & 1;

    return negative ? value | ~low_bits(~(wide_t)0, bits) : low_bits(value, bits);
}

static void put_decimal(bytes_t *out, const struct type *type, wide_t value)
{
    if (value >> 127 && is_signed(type))
        put_digits(out, "-", -value, 10);
    else
        put_digits(out, "", value, 10);
}

static void put_hex(bytes_t *out, wide_t value)
{
    put_digits(out, value ? "0x" : "", value, 16);
}

static void put_escaped(bytes_t *out, uint8_t byte, uint8_t quote)
{
    static const char plain[] = "\\\n\t\r", letters[] = "\\ntr0";
    const char *special = memchr(plain, byte, sizeof plain);

    if (special || byte == quote) {
        *array_push(out) = '\\';
        *array_push(out) = special ? (uint8_t)letters[special - plain] : quote;
    } else if (byte < ' ' || byte == 0x7f) {
        put_digits(out, byte < 16 ? "\\x0" : "\\x", byte, 16);
    } else {
        *array_push(out) = byte;
    }
}

/* Without the start of a UTF-8 character whose end was cut off. */
static size_t whole_characters(const uint8_t *text, size_t size)
{
    for (size_t back = 1; back <= MIN(size, 3); back++) {
        unsigned leading_ones = __builtin_clz(~((unsigned)text[size - back] << 24));

        if (leading_ones != 1)
            return leading_ones > back && leading_ones <= 4 ? size - back : size;
    }
    return size;
}

void put_quoted(bytes_t *out, const uint8_t *text, size_t size, bool is_cut)
{
    size_t start = out->count;
    uint8_t all_bits = 0;

    size = is_cut ? whole_characters(text, size) : size;
    *array_push(out) = '"';
    for (size_t i = 0; i < size; i++) {
        if (likely(text[i] >= ' ' && text[i] != '"' && text[i] != '\\' && text[i] != 0x7f))
            *array_push(out) = text[i];
        else
            put_escaped(out, text[i], '"');
        all_bits |= text[i];
    }
    if (all_bits & 0x80) {
        AUTO_FREE char *printable = NULL;

        *array_push(out) = '\0';
        printable = printable_text((const char *)out->items + start);
        out->count = start;
        bytes_put_text(out, printable);
    }
    bytes_put_text(out, is_cut ? "\"..." : "\"");
}

static void put_character(bytes_t *out, const struct type *type, wide_t value)
{
    if (value > 0x7f) {
        put_decimal(out, type, value);
        return;
    }
    *array_push(out) = '\'';
    put_escaped(out, value, '\'');
    *array_push(out) = '\'';
}

/* False if no name applies. */
static bool put_flags(bytes_t *out, const struct type *type, wide_t value)
{
    uint64_t all = low_bits(value, 8 * type->size), left = all;
    size_t start = out->count;

    for (const struct enumerator *flag = type->enumerators; flag < type->enumerators + type->count;
         flag++) {
        if (flag->mask ? (all & flag->mask) != flag->value
                       : !flag->value || (left & flag->value) != flag->value)
            continue;
        bytes_put_text(out, out->count > start ? "|" : "");
        bytes_put_text(out, flag->name);
        left &= ~flag->value;
    }
    if (left && out->count > start)
        put_digits(out, "|0x", left, 16);
    return out->count > start;
}

static void put_enum(bytes_t *out, const struct type *type, wide_t value)
{
    for (size_t i = 0; i < type->count; i++) {
        if (!low_bits(type->enumerators[i].value ^ value, 8 * type->size)) {
            bytes_put_text(out, type->enumerators[i].name);
            return;
        }
    }
    if (!type->is_flags || !put_flags(out, type, value))
        put_decimal(out, type, value);
}

/* For the two IEEE formats that C has no portable type for. */
static long double decode_float(wide_t bits, unsigned size)
{
    int fraction_bits = size == 2 ? 10 : 112, top = size == 2 ? 0x1f : 0x7fff;
    int exponent = bits >> fraction_bits & top;
    wide_t fraction = low_bits(bits, fraction_bits);
    long double magnitude;

    if (exponent == top)
        magnitude = fraction ? NAN : INFINITY;
    else
        magnitude = ldexpl(fraction | (wide_t)(exponent != 0) << fraction_bits,
                           MAX(exponent, 1) - top / 2 - fraction_bits);
    return bits >> (8 * size - 1) & 1 ? -magnitude : magnitude;
}

static bool is_small_integer(double value)
{
    return fabs(value) < 1e15 && value == (double)(int64_t)value;
}

/* `scaled` divided by `unit`, which is a power of ten, without zeros at its end. */
static void put_fraction(bytes_t *out, bool is_negative, uint64_t scaled, uint64_t unit)
{
    size_t point;

    put_digits(out, is_negative ? "-" : "", scaled / unit, 10);
    if (scaled % unit == 0)
        return;
    point = out->count;
    put_digits(out, "", unit + scaled % unit, 10);
    out->items[point] = '.';
    while (*array_last(out) == '0')
        out->count--;
}

/*
 * What put_float's search with snprintf would give, in a twentieth of the time. Numbers of ordinary
 * size allow exact arithmetic in 128 bits. False for any other. `least_scaled` is the least
 * integer with as many digits as are tried first.
 */
static bool put_ordinary_float(bytes_t *out, double value, int precision, uint64_t least_scaled)
{
    int shift;
    uint64_t mantissa, unit = 1;

    if (!(fabs(value) >= 0.01 && fabs(value) < 10.0 * least_scaled))
        return false;
    mantissa = ldexp(frexp(fabs(value), &shift), precision);
    shift = precision - shift;
    while ((wide_t)mantissa * unit >> shift < least_scaled)
        unit *= 10;
    /* Each turn has one digit more. In these units, the next number of its type is `unit` away. */
    for (;; unit *= 10) {
        wide_t exact = (wide_t)mantissa * unit, half = (wide_t)1 << (shift - 1);
        wide_t rounded = (exact + half - 1 + (exact >> shift & 1)) >> shift << shift;

        if (2 * (MAX(rounded, exact) - MIN(rounded, exact)) < unit) {
            put_fraction(out, value < 0, rounded >> shift, unit);
            return true;
        }
    }
}

/* With as few digits as give the same value back. */
static void put_float(bytes_t *out, const struct type *type, wide_t bits)
{
    union {
        wide_t bits;
        float single;
        double twice;
        long double extended;
    } value = {bits};
    char text[64];

    if (type->size == sizeof(double) && is_small_integer(value.twice)) {
        put_digits(out, signbit(value.twice) ? "-" : "", (uint64_t)fabs(value.twice), 10);
        return;
    }
    if (type->size == sizeof(float) ? put_ordinary_float(out, value.single, FLT_MANT_DIG, 1e5)
                                    : type->size == sizeof(double) &&
                                          put_ordinary_float(out, value.twice, DBL_MANT_DIG, 1e14))
        return;
    if (type->size == sizeof(float)) {
        for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++)
            if (snprintf(text, sizeof text, "%.*g", digits, value.single) &&
                strtof(text, NULL) == value.single)
                break;
    } else if (type->size == sizeof(double)) {
        for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++)
            if (snprintf(text, sizeof text, "%.*g", digits, value.twice) &&
                strtod(text, NULL) == value.twice)
                break;
    } else {
        if (type->kind == TYPE_FLOAT)
            value.extended = decode_float(bits, type->size);
        for (int digits = LDBL_DIG; digits <= LDBL_DECIMAL_DIG; digits++)
            if (snprintf(text, sizeof text, "%.*Lg", digits, value.extended) &&
                strtold(text, NULL) == value.extended)
                break;
    }
    bytes_put_text(out, text);
}

void put_scalar(bytes_t *out, const struct type *type, wide_t widened)
{
    switch (type->kind) {
    case TYPE_SIGNED:
    case TYPE_UNSIGNED:
        put_decimal(out, type, widened);
        break;
    case TYPE_HEX:
        put_hex(out, widened);
        break;
    case TYPE_OCTAL:
        put_digits(out, widened ? "0" : "", widened, 8);
        break;
    case TYPE_WORD:
        if (widened + LARGEST_PLAIN_WORD <= 2 * LARGEST_PLAIN_WORD)
            put_decimal(out, type, widened);
        else
            put_hex(out, low_bits(widened, 8 * type->size));
        break;
    case TYPE_BOOL:
        if (widened > 1)
            put_decimal(out, type, widened);
        else
            bytes_put_text(out, widened ? "true" : "false");
        break;
    case TYPE_CHAR:
        put_character(out, type, widened);
        break;
    case TYPE_ENUM:
        put_enum(out, type, widened);
        break;
    case TYPE_FLOAT:
    case TYPE_LONG_DOUBLE:
        put_float(out, type, widened);
        break;
    default:
        if (widened)
            put_hex(out, widened);
        else
            bytes_put_text(out, "NULL");
    }
}
