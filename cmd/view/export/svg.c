/* A flame graph as a picture, with no script: callers above their callees, as on the HTML page. */
#include <zlib.h>

#include "cmd/view/export/tree_parts.h"
#include "cmd/view/heap/heap_table.h"
#include "cmd/view/text/call_words.h"
#include "utils/base/units.h"

enum { WIDTH = 1200, MARGIN = 12, HEADING = 52, ROW = 17, LONGEST_LABEL = 1000 };
#define NARROWEST_BOX 0.1
#define LETTER_WIDTH 6.7

struct picture {
    FILE *file;
    uint64_t all_ns;
    uint64_t doubt_ns;
    double scale; /* pixels a nanosecond */
    bool is_of_heap;
    struct number_text (*amount_text)(uint64_t amount);
};

static void put_markup_free(FILE *file, const char *text)
{
    put_replacing(file, text, "<>&", (const char *[]){"&lt;", "&gt;", "&amp;"});
}

static void put_color(FILE *file, const struct function *function)
{
    uint32_t hash = crc32(0, (const uint8_t *)function->label, strlen(function->label));
    unsigned first = hash % 64, second = (hash >> 8) % 32;

    if (is_off_cpu(function->kind))
        fputs("#9db8d7", file);
    else if (is_kernel_side(function->kind))
        fprintf(file, "#%02x%02xe4", 168 + first / 2, 144 + second);
    else if (function->kind == FUNCTION_LIBRARY)
        fprintf(file, "#%02xd2%02x", 130 + second, 176 + first / 2);
    else
        fprintf(file, "#f4%02x%02x", 150 + first, 108 + second);
}

/* A qualified name that is too long loses its scope first. */
static char *fitted(const char *label, size_t room)
{
    if (text_width(label) > room)
        label += scope_length(label);
    return clipped_text(label, text_width(label) > room ? room - 1 : SIZE_MAX);
}

static void put_box(const struct picture *picture, const struct function *function,
                    struct tree_sums sums, uint64_t left_ns, size_t depth)
{
    double x = MARGIN + left_ns * picture->scale, width = sums.total_ns * picture->scale;
    size_t y = HEADING + depth * ROW, room = MAX(width - 6, 0) / LETTER_WIDTH;
    AUTO_FREE char *label = clipped_text(function->label, LONGEST_LABEL);
    FILE *file = picture->file;

    fputs("<g><title>", file);
    put_markup_free(file, label);
    fprintf(file, "%s\n%s (%.2f%%), self %s",
            function->muted && !picture->is_of_heap ? MUTED_MARK : "",
            picture->amount_text(sums.total_ns).text, 100.0 * sums.total_ns / picture->all_ns,
            picture->amount_text(sums.self_ns).text);
    if (picture->is_of_heap)
        fputs("</title>", file);
    else if (function->lacks_durations)
        fputs(", by samples</title>", file);
    else
        fprintf(file, ", %s call%s</title>", count_text(sums.calls).text, plural(sums.calls));
    fprintf(file, "<rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" fill=\"", x, y,
            width > 3 ? width - 0.5 : width, ROW - 1);
    put_color(file, function);
    fputs("\"/>", file);
    if (room >= 3) {
        AUTO_FREE char *shown = fitted(label, room);

        fprintf(file, "<text x=\"%.2f\" y=\"%zu\">", x + 3, y + ROW - 5);
        put_markup_free(file, shown);
        fputs("</text>", file);
    }
    fputs("</g>\n", file);
}

static void put_heading(const struct export_job *job, const struct picture *picture, size_t rows,
                        size_t left_out)
{
    AUTO_FREE char *title = trace_title(job->trace);
    size_t height = HEADING + rows * ROW + MARGIN;

    fprintf(job->file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
            "viewBox=\"0 0 %d %zu\" font-family=\"monospace\" font-size=\"11\" fill=\"#22170f\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<text x=\"%d\" y=\"24\" font-size=\"15\" font-weight=\"bold\">",
            WIDTH, height, WIDTH, height, MARGIN);
    put_markup_free(job->file, title);
    fprintf(job->file, "</text>\n<text x=\"%d\" y=\"42\" fill=\"#626676\">%s%s%s in all threads.",
            MARGIN, picture->amount_text(picture->all_ns).text, job->is_of_heap ? " " : "",
            job->is_of_heap ? heap_column(job->heap, job->weight).noun : "");
    if (picture->doubt_ns)
        fprintf(job->file, " There are too many paths to count them all: each may lack up to %s.",
                brief_duration_text(picture->doubt_ns).text);
    else if (left_out)
        fprintf(job->file, " Left out: %s path%s too narrow to see.", count_text(left_out).text,
                plural(left_out));
    fprintf(job->file, "%s</text>\n",
            !trace_is_complete(job->trace) ? " The trace is incomplete." : "");
}

static void put_picture(const struct export_job *job, const struct long_paths *paths)
{
    const struct call_tree *tree = &paths->tree;
    uint64_t all_ns = tree->nodes.items[0].sums.total_ns;
    struct picture picture = {job->file,       all_ns,
                              paths->doubt_ns, (WIDTH - 2.0 * MARGIN) / MAX(all_ns, 1),
                              job->is_of_heap, job->is_of_heap ? count_text : duration_text};
    AUTO_FREE uint64_t *free_ns = allocate(tree->nodes.count, sizeof *free_ns);
    size_t rows = 0, left_out = 0;
    struct traversal traversal;

    for (traversal_init(&traversal, tree); traversal_next(&traversal);) {
        if (traversal.node->sums.total_ns * picture.scale >= NARROWEST_BOX)
            rows = MAX(rows, traversal.path.count);
        else
            left_out += traversal.entering;
    }
    put_heading(job, &picture, rows, left_out);
    for (traversal_init(&traversal, tree); traversal_next(&traversal);) {
        if (!traversal.entering || traversal.node->sums.total_ns * picture.scale < NARROWEST_BOX)
            continue;
        free_ns[traversal.index] = free_ns[traversal.node->parent];
        free_ns[traversal.node->parent] += traversal.node->sums.total_ns;
        put_box(&picture, job_function(job, traversal.node->function), traversal.node->sums,
                free_ns[traversal.index], traversal.path.count - 1);
    }
    fputs("</svg>\n", job->file);
}

void export_svg(struct export_job *job)
{
    struct long_paths paths = {0};

    call_tree_init(&paths.tree);
    read_tree_parts(job, (struct tree_reading){NULL, long_paths_add, .context = &paths});
    put_picture(job, &paths);
    call_tree_deinit(&paths.tree);
}
