/* A payload comes from the traced program, so any bytes must give fields and nothing worse. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "cmd/record/values/fields.h"
#include "tests/support/unit.h"
#include "utils/base/text.h"
#include "utils/trace/note.h"

static const struct type text = SCALAR_TYPE(TYPE_TEXT, 8), real = SCALAR_TYPE(TYPE_LONG_DOUBLE, 16);
static const struct type number = SCALAR_TYPE(TYPE_SIGNED, 4), string = STD_STRING_TYPE;
static const struct type code = SCALAR_TYPE(TYPE_FUNCTION_POINTER, 8);
static const struct member members[] = {
    {.name = "text", .type = &text},
    {.name = "bits", .type = &number, .bit_offset = 67, .bit_size = 9},
    {.name = "real", .type = &real, .bit_offset = 128},
    {.name = "string", .type = &string, .bit_offset = 256},
};
static const struct type record = {
    .kind = TYPE_STRUCT, .size = 64, .count = COUNT_OF(members), .members = members};
static const struct type pointer = {.kind = TYPE_POINTER, .size = 8, .target = &record};

static const char *name_function(void *context, struct code_place place)
{
    (void)context;
    return place.binary % 2 ? "function" : NULL;
}

static void add_argument(struct value_capture *capture, const struct type *type)
{
    struct placement placement = {0};

    place_bytes(&placement, 0, type->size,
                (struct origin){ORIGIN_STACK, 0, 8 * capture->values.count});
    array_add(&capture->values, {.name = copy_text("a"),
                                 .type = type,
                                 .length = {BYTE_UNKNOWN, 0},
                                 .layout = capture_place(capture, &placement, type->size, 0)});
}

/* Mostly well formed, or few would get past the first item. */
static step_set_t make_payload(const struct value_capture *capture, unsigned *seed,
                               bytes_t *payload)
{
    step_set_t missing = 0;

    payload->count = 0;
    array_for_each(step, &capture->steps) {
        unsigned size = step->size;

        if (rand_r(seed) % 8 == 0) {
            missing |= (step_set_t)1 << (step - capture->steps.items);
            continue;
        }
        if (is_text_step(step)) {
            unsigned head = rand_r(seed) % 8 ? size : rand_r(seed) & (TEXT_CUT | 0x7fU);

            bytes_put_fixed(payload, head, TEXT_HEAD_SIZE);
            size = head & TEXT_SIZE_MASK;
        }
        for (size_t left = padded_item(size); left; left--)
            bytes_put_fixed(payload, rand_r(seed), 1);
    }
    payload->count -= rand_r(seed) % 4 ? 0 : rand_r(seed) % (payload->count + 1);
    return missing;
}

static void any_payload_gives_every_field(void **state)
{
    AUTO_FREE struct field_writer *writer = allocate(1, sizeof *writer);
    struct shown_values values = {.capture = {.string_length = 20, .follows_pointers = true}};
    struct value_capture *capture = &values.capture;
    size_t followed = 0, unknown = 0;
    bytes_t payload = {0};
    unsigned seed = 1;

    (void)state;
    writer->name_function = name_function;
    add_argument(capture, &pointer);
    add_argument(capture, &code);
    add_argument(capture, &text);
    capture_follow_pointers(capture);
    for (int round = 0; round < 5000; round++) {
        step_set_t missing = make_payload(capture, &seed, &payload);
        struct cursor fields;
        struct field field;
        size_t count = 0;

        array_reserve(&payload, payload.count + PACKING_SIZE);
        fields = write_fields(writer, &values,
                              &(struct value_payload){payload.items, payload.count, missing});
        for (; field_read(&fields, &field); count++) {
            AUTO_FREE char *printable = printable_text(field.text);

            assert_string_equal(field.text, printable);
            followed += strstr(field.text, "string=\"") != NULL;
            unknown += same_text(field.text, "?");
        }
        assert_int_equal(count, capture->values.count);
    }
    assert_true(followed > 100 && unknown > 100);
    array_free(&payload);
    shown_values_deinit(&values);
    field_writer_deinit(writer);
}

static void assert_as_libc_prints(double value, bool is_single)
{
    const struct type type = SCALAR_TYPE(TYPE_FLOAT, is_single ? sizeof(float) : sizeof(double));
    float single = value;
    bytes_t shown = {0};
    char expected[64];
    wide_t bits = 0;

    for (int digits = is_single ? FLT_DIG : DBL_DIG;; digits++) {
        snprintf(expected, sizeof expected, "%.*g", digits, is_single ? single : value);
        if (is_single ? strtof(expected, NULL) == single : strtod(expected, NULL) == value)
            break;
    }
    memcpy(&bits, is_single ? (void *)&single : &value, type.size);
    put_scalar(&shown, &type, bits);
    assert_string_equal(bytes_as_text(&shown), expected);
    array_free(&shown);
}

static void floats_have_the_fewest_digits(void **state)
{
    unsigned short seed[3] = {1};

    (void)state;
    for (int round = 0; round < 20000; round++) {
        double size = pow(10, round % 21 - 4), random = erand48(seed);
        double two = ldexp(1, round % 64 - 10), whole = floor(random * 1e5);
        const double values[] = {
            random * size,
            -whole / 1000,
            whole / 7,
            size,
            nextafter(size, 0),
            nextafterf(size, 0),
            two,
            nextafter(two, 0),
            nextafterf(two, INFINITY),
            whole * 9 + 0.0625,
            whole * 9e9 + 0.125,
            whole * 9e9 + 0.25,
        };

        for (size_t i = 0; i < 2 * COUNT_OF(values); i++)
            assert_as_libc_prints(values[i / 2], i % 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_payload_gives_every_field),
                                       cmocka_unit_test(floats_have_the_fewest_digits)};

    text_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
