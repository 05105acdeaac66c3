#include "cmd/options/intel_pt.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/options/convert.h"

enum {
    KEY_SYMFS = FIRST_LONG_KEY,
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
static uint64_t option_address(const struct parser *parser, const char *option, const char *text)
{
    AUTO_FREE char *digits = trimmed_text(text);
    uint64_t address;
    char *end;

    errno = 0;
    address = strtoull(digits, &end, 16);
    if (!isxdigit((unsigned char)*digits) || *end || errno)
        usage_error(parser, "%s: '%s' is not a hexadecimal address", option, text);
    return address;
}

static uint64_t option_cr3(const struct parser *parser, const char *option, const char *text)
{
    uint64_t cr3 = option_address(parser, option, text) & CR3_ADDRESS_BITS;

    if (!cr3)
        usage_error(parser, "%s: a CR3 is the address of a page, and '%s' is below the first",
                    option, text);
    return cr3;
}

/* FILE[@ADDRESS][,cr3=N] */
static struct image_option option_image(const struct parser *parser, const char *option,
                                        const char *text)
{
    struct image_option image = {.path = copy_text(text)};
    char *comma = strrchr(image.path, ','), *at;

    if (comma && strncasecmp(comma + 1 + strspn(comma + 1, " "), "cr3=", strlen("cr3=")) == 0) {
        image.cr3 = option_cr3(parser, option, strchr(comma, '=') + 1);
        *comma = '\0';
    }
    at = strrchr(image.path, '@');
    if (at && access(image.path, F_OK)) {
        image.address = option_address(parser, option, at + 1);
        image.has_address = true;
        *at = '\0';
    }
    return image;
}

static void take_processor_fact(const struct parser *parser, struct processor_facts *processor,
                                int key, const char *value)
{
    double megahertz;
    int end = 0;

    switch (key) {
    case KEY_TSC_MHZ:
        if (sscanf(value, "%lf %n", &megahertz, &end) != 1 || value[end] ||
            !(megahertz >= 10 && megahertz <= 100000))
            usage_error(parser, "--tsc-mhz: '%s' is not a rate in MHz, such as 2400", value);
        processor->tsc_hz = megahertz * 1e6;
        break;
    case KEY_TSC_RATIO:
        if (sscanf(value, "%9u /%9u %n", &processor->tsc_ticks, &processor->crystal_ticks, &end) !=
                2 ||
            value[end] || strchr(value, '-') || !processor->tsc_ticks || !processor->crystal_ticks)
            usage_error(parser, "--tsc-ratio: '%s' is not EBX/EAX, such as 200/2", value);
        break;
    case KEY_MTC_PERIOD:
        processor->mtc_period = option_count_in(parser, "--mtc-period", value, 0, 15);
        break;
    case KEY_NOMINAL_RATIO:
        processor->nominal_ratio = option_count_in(parser, "--nominal-ratio", value, 0, UINT8_MAX);
        break;
    case KEY_CPU_MODEL:
        if (sscanf(value, "%3u /%3u /%3u %n", &processor->family, &processor->model,
                   &processor->stepping, &end) != 3 ||
            value[end] || strchr(value, '-'))
            usage_error(parser, "--cpu-model: '%s' is not FAMILY/MODEL/STEPPING, such as 6/78/3",
                        value);
        break;
    }
}

static void choose_action(const struct parser *parser, struct pt_request *request,
                          enum pt_action action)
{
    if (request->action != CONVERT_CALLS && request->action != action)
        usage_error(parser, "choose either --packets or --instructions");
    request->action = action;
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct pt_options *options = input;
    struct pt_request *request = &options->request;

    options->are_given = true;
    options->has_mtc_period |= key == KEY_MTC_PERIOD;
    switch (key) {
    case KEY_SYMFS:
        if (access(value, X_OK))
            usage_error(parser, "--symfs: cannot open %s: %m", value);
        request->symfs = value;
        break;
    case KEY_KERNEL_IMAGE:
        free(request->kernel_image.path);
        request->kernel_image = option_image(parser, "--kernel-image", value);
        break;
    case KEY_KALLSYMS:
        request->kallsyms = value;
        break;
    case KEY_DISASSEMBLE:
        require_decoder(parser, "--disassemble");
        request->disassembles = true;
        __attribute__((fallthrough));
    case KEY_INSTRUCTIONS:
        choose_action(parser, request, LIST_INSTRUCTIONS);
        break;
    case KEY_PACKETS:
        choose_action(parser, request, LIST_PACKETS);
        break;
    case KEY_IMAGE:
        array_add(&request->images, option_image(parser, "--image", value));
        break;
    case KEY_KERNEL_CR3:
        array_add(&request->kernel_cr3s, option_cr3(parser, "--kernel-cr3", value));
        break;
    default:
        take_processor_fact(parser, &request->processor, key, value);
    }
}

static void check_timing(const struct parser *parser, void *input)
{
    const struct pt_options *options = input;

    if (options->has_mtc_period != (options->request.processor.tsc_ticks != 0))
        usage_error(parser,
                    "--tsc-ratio and --mtc-period go together: one alone gives wrong times");
}

static const struct option_row raw_rows[] = {
    {"image", KEY_IMAGE, "FILE@ADDRESS[,cr3=N]", TAKES_FILE,
     .help = "Code whose first byte was mapped there; repeat it",
     .details =
         "With cr3 it is in that address space, and else in all. Addresses are hexadecimal."},
    {"kernel-cr3", KEY_KERNEL_CR3, "N", IS_RARE, .help = "The kernel's own address space",
     .details = "A change to it is no change of process."},
    {"tsc-mhz", KEY_TSC_MHZ, "RATE", .help = "The rate of the timestamp counter"},
    {"tsc-ratio", KEY_TSC_RATIO, "EBX/EAX", IS_RARE,
     .help = "The ratio from CPUID leaf 0x15, for MTC packets"},
    {"mtc-period", KEY_MTC_PERIOD, "N", IS_RARE,
     .help = "The MTCFreq that was set, for MTC packets"},
    {"nominal-ratio", KEY_NOMINAL_RATIO, "N", IS_RARE,
     .help = "The highest non-turbo ratio, for CYC packets"},
    {"cpu-model", KEY_CPU_MODEL, "F/M/S", IS_RARE,
     .help = "Family, model and stepping, for known errata"},
    {0},
};

static const struct option_group raw_options = {.title = "Raw streams, one for each CPU",
                                                .rows = raw_rows,
                                                .take = take_option,
                                                .finish = check_timing};

static const struct option_row rows[] = {
    {"symfs", KEY_SYMFS, "DIR", TAKES_FOLDER,
     .help = "Look for a perf.data's binaries under this folder"},
    {"kernel-image", KEY_KERNEL_IMAGE, "FILE[@ADDRESS]", TAKES_FILE,
     .help = "The kernel's code: vmlinux or a copy of /proc/kcore"},
    {"kallsyms", KEY_KALLSYMS, "FILE", TAKES_FILE,
     .help = "The kernel's symbols: a copy of /proc/kallsyms"},
    {"instructions", KEY_INSTRUCTIONS, .help = "List the instructions, and write no trace"},
    {"disassemble", KEY_DISASSEMBLE, .help = "List the instructions with their disassembly"},
    {"packets", KEY_PACKETS, .help = "List the packets, and write no trace"},
    {0},
};

const struct option_group pt_options = {.title = "Intel Processor Trace",
                                        .rows = rows,
                                        .take = take_option,
                                        .parts = PARTS({.group = &raw_options})};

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
