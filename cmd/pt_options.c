#include "cmd/pt_options.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/options.h"

enum {
    KEY_SYMFS = 2000,
    KEY_KERNEL_IMAGE,
    KEY_KALLSYMS,
    KEY_INSTRUCTIONS,
    KEY_DISASSEMBLE,
    KEY_PACKETS,
    KEY_IMAGE,
    KEY_KERNEL_CR3,
    KEY_TSC_MHZ,
    KEY_TSC_RATIO,
    KEY_MTC_PERIOD,
    KEY_NOMINAL_RATIO,
    KEY_CPU_MODEL,
};

/* Always hexadecimal, as in /proc/PID/maps: "400000" must not be taken for another address. */
static uint64_t option_address(const struct argp_state *state, const char *option, const char *text)
{
    AUTO_FREE char *digits = trimmed_text(text);
    uint64_t address;
    char *end;

    errno = 0;
    address = strtoull(digits, &end, 16);
    if (!isxdigit((unsigned char)*digits) || *end || errno)
        usage_error(state, "%s: '%s' is not a hexadecimal address", option, text);
    return address;
}

static uint64_t option_cr3(const struct argp_state *state, const char *option, const char *text)
{
    uint64_t cr3 = option_address(state, option, text) & CR3_ADDRESS_BITS;

    if (!cr3)
        usage_error(state, "%s: a CR3 is the address of a page, and '%s' is below the first",
                    option, text);
    return cr3;
}

/* FILE[@ADDRESS][,cr3=N] */
static struct image_option option_image(const struct argp_state *state, const char *option,
                                        const char *text)
{
    struct image_option image = {.path = copy_text(text)};
    char *comma = strrchr(image.path, ','), *at;

    if (comma && strncasecmp(comma + 1 + strspn(comma + 1, " "), "cr3=", strlen("cr3=")) == 0) {
        image.cr3 = option_cr3(state, option, strchr(comma, '=') + 1);
        *comma = '\0';
    }
    at = strrchr(image.path, '@');
    if (at && access(image.path, F_OK)) {
        image.address = option_address(state, option, at + 1);
        image.has_address = true;
        *at = '\0';
    }
    return image;
}

static uint32_t option_at_most(const struct argp_state *state, const char *option, const char *text,
                               uint32_t most)
{
    uint64_t value = option_count(state, option, text);

    if (value > most)
        usage_error(state, "%s is at most %u", option, most);
    return value;
}

static error_t parse_processor_option(int key, const char *value, const struct argp_state *state,
                                      struct processor_facts *processor)
{
    double megahertz;
    int end = 0;

    switch (key) {
    case KEY_TSC_MHZ:
        if (sscanf(value, "%lf %n", &megahertz, &end) != 1 || value[end] ||
            !(megahertz >= 10 && megahertz <= 100000))
            usage_error(state, "--tsc-mhz: '%s' is not a rate in MHz, such as 2400", value);
        processor->tsc_hz = megahertz * 1e6;
        return 0;
    case KEY_TSC_RATIO:
        if (sscanf(value, "%9u /%9u %n", &processor->tsc_ticks, &processor->crystal_ticks, &end) !=
                2 ||
            value[end] || strchr(value, '-') || !processor->tsc_ticks || !processor->crystal_ticks)
            usage_error(state, "--tsc-ratio: '%s' is not EBX/EAX, such as 200/2", value);
        return 0;
    case KEY_MTC_PERIOD:
        processor->mtc_period = option_at_most(state, "--mtc-period", value, 15);
        return 0;
    case KEY_NOMINAL_RATIO:
        processor->nominal_ratio = option_at_most(state, "--nominal-ratio", value, UINT8_MAX);
        return 0;
    case KEY_CPU_MODEL:
        if (sscanf(value, "%3u /%3u /%3u %n", &processor->family, &processor->model,
                   &processor->stepping, &end) != 3 ||
            value[end] || strchr(value, '-'))
            usage_error(state, "--cpu-model: '%s' is not FAMILY/MODEL/STEPPING, such as 6/78/3",
                        value);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void choose_task(const struct argp_state *state, struct pt_request *request,
                        enum pt_task task)
{
    if (request->task != CONVERT_CALLS && request->task != task)
        usage_error(state, "choose either --packets or --instructions");
    request->task = task;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct pt_options *options = state->input;
    struct pt_request *request = &options->request;

    options->are_given |= key >= KEY_SYMFS && key <= KEY_CPU_MODEL;
    options->has_mtc_period |= key == KEY_MTC_PERIOD;
    switch (key) {
    case ARGP_KEY_END:
        if (options->has_mtc_period != (request->processor.tsc_ticks != 0))
            usage_error(state,
                        "--tsc-ratio and --mtc-period go together: one alone gives wrong times");
        return 0;
    case KEY_SYMFS:
        if (access(value, X_OK))
            usage_error(state, "--symfs: cannot open %s: %m", value);
        request->symfs = value;
        return 0;
    case KEY_KERNEL_IMAGE:
        free(request->kernel_image.path);
        request->kernel_image = option_image(state, "--kernel-image", value);
        return 0;
    case KEY_KALLSYMS:
        request->kallsyms = value;
        return 0;
    case KEY_DISASSEMBLE:
    case KEY_INSTRUCTIONS:
        request->disassembles |= key == KEY_DISASSEMBLE;
        choose_task(state, request, LIST_INSTRUCTIONS);
        return 0;
    case KEY_PACKETS:
        choose_task(state, request, LIST_PACKETS);
        return 0;
    case KEY_IMAGE:
        array_add(&request->images, option_image(state, "--image", value));
        return 0;
    case KEY_KERNEL_CR3:
        array_add(&request->kernel_cr3s, option_cr3(state, "--kernel-cr3", value));
        return 0;
    default:
        return parse_processor_option(key, value, state, &request->processor);
    }
}

static const struct argp_option pt_option_list[] = {
    {NULL, 0, NULL, 0, "Intel Processor Trace:", 1},
    {"symfs", KEY_SYMFS, "DIR", 0, "Look for a perf.data's binaries under this folder", 0},
    {"kernel-image", KEY_KERNEL_IMAGE, "FILE[@ADDRESS]", 0,
     "The kernel's code: a vmlinux, or a copy of /proc/kcore", 0},
    {"kallsyms", KEY_KALLSYMS, "FILE", 0, "The kernel's symbols: a copy of /proc/kallsyms", 0},
    {"instructions", KEY_INSTRUCTIONS, NULL, 0, "List the instructions, and write no trace", 0},
    {"disassemble", KEY_DISASSEMBLE, NULL, 0, "The same, with their disassembly", 0},
    {"packets", KEY_PACKETS, NULL, 0, "List the packets, and write no trace", 0},
    {NULL, 0, NULL, 0, "Raw streams, one for each CPU. Addresses are hexadecimal:", 2},
    {"image", KEY_IMAGE, "FILE@ADDRESS[,cr3=N]", 0,
     "Code whose first byte was mapped there, in one address space or in all. Repeat it", 0},
    {"kernel-cr3", KEY_KERNEL_CR3, "N", 0,
     "The kernel's own address space: a change to it is no change of process", 0},
    {"tsc-mhz", KEY_TSC_MHZ, "RATE", 0, "The rate of the timestamp counter", 0},
    {"tsc-ratio", KEY_TSC_RATIO, "EBX/EAX", 0, "From CPUID leaf 0x15, for MTC packets", 0},
    {"mtc-period", KEY_MTC_PERIOD, "N", 0, "The MTCFreq that was set, for MTC packets", 0},
    {"nominal-ratio", KEY_NOMINAL_RATIO, "N", 0, "The highest non-turbo ratio, for CYC packets", 0},
    {"cpu-model", KEY_CPU_MODEL, "F/M/S", 0, "Family, model and stepping, for known errata", 0},
    {0},
};

const struct argp pt_argp = {.options = pt_option_list, .parser = parse_option};

void pt_options_deinit(struct pt_options *options)
{
    struct pt_request *request = &options->request;

    array_for_each(image, &request->images)
        free(image->path);
    free(request->kernel_image.path);
    array_free(&request->images);
    array_free(&request->inputs);
    array_free(&request->kernel_cr3s);
}
