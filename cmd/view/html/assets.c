/* The files in page/, built into the program. */
#include "cmd/view/html/page.h"

/* clang-format off */
#define HEAD_SCRIPTS(EACH) EACH(start) EACH(theme)
#define SCRIPTS(EACH)                                                                              \
    EACH(data) EACH(text) EACH(elements) EACH(address) EACH(search) EACH(surface) EACH(flame)      \
    EACH(lanes) EACH(locks) EACH(timeline_matches) EACH(timeline_painter) EACH(timeline)           \
    EACH(table) EACH(shell) EACH(lines) EACH(report) EACH(diff) EACH(memory) EACH(heap) EACH(main)
/* clang-format on */

#define EMBED(name, extension)                                                                     \
    __asm__(".pushsection .rodata\n"                                                               \
            "asset_" #name "_" #extension ":\n"                                                    \
            ".incbin \"cmd/view/html/page/" #name "." #extension "\"\n"                            \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char asset_##name##_##extension[] __attribute__((visibility("hidden")));
#define EMBED_SCRIPT(name) EMBED(name, js)
#define SCRIPT_ROW(name)                                                                           \
    {"<script src=\"" #name ".js\"></script>", "<script>", asset_##name##_js, "</script>"},

EMBED(page, html)
EMBED(page, css)
HEAD_SCRIPTS(EMBED_SCRIPT)
SCRIPTS(EMBED_SCRIPT)

#define DATA_TAG "<script id=\"data\" type=\"application/octet-stream\">"

void write_assets(FILE *file, const char *base64)
{
    /* In the order of page.html. */
    const struct {
        const char *reference, *before, *text, *after;
    } parts[] = {
        /* clang-format off */
        HEAD_SCRIPTS(SCRIPT_ROW)
        {"<link rel=\"stylesheet\" href=\"page.css\">", "<style>", asset_page_css, "</style>"},
        {DATA_TAG, DATA_TAG, base64, ""},
        SCRIPTS(SCRIPT_ROW)
        /* clang-format on */
    };
    const char *rest = asset_page_html;

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *place = strstr(rest, parts[i].reference);

        fprintf(file, "%.*s%s\n%s%s", (int)(place - rest), rest, parts[i].before, parts[i].text,
                parts[i].after);
        rest = place + strlen(parts[i].reference);
    }
    fputs(rest, file);
}
