#include "utils/import/symbol_list.h"

static bool is_code(char type)
{
    return strchr("TtWwPi", type);
}

/* Among aliases, the one that is listed first comes last, where a search finds it. */
static int compare_symbols(const void *left, const void *right)
{
    const struct listed_symbol *a = left, *b = right;

    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(b->line, a->line);
}

static void read_line(symbol_list_t *list, char *line, bool has_sizes)
{
    struct listed_symbol symbol = {.line = list->count};
    char *rest;

    symbol.address = strtoull(line, &rest, 16);
    if (rest != line && has_sizes)
        symbol.size = strtoull(rest, &rest, 16);
    if (rest == line || strlen(rest) < 4 || rest[0] != ' ' || rest[2] != ' ')
        return;
    symbol.type = rest[1];
    /* A kernel module's name follows a tab. */
    if (is_code(symbol.type))
        symbol.name = copy_prefix(rest + 3, strcspn(rest + 3, "\t\r"));
    array_add(list, symbol);
}

void symbol_list_read(symbol_list_t *list, struct cursor text, bool has_sizes)
{
    size_t kept = 0, next = 0;

    for (char *line; (line = cursor_line(&text)); free(line))
        read_line(list, line, has_sizes);
    array_sort(list, compare_symbols);
    array_for_each(symbol, list) {
        while (next < list->count && list->items[next].address <= symbol->address)
            next++;
        if (!symbol->size)
            symbol->size = next < list->count ? list->items[next].address - symbol->address : 1;
        if (symbol->name)
            list->items[kept++] = *symbol;
    }
    list->count = kept;
}

void symbol_list_free(symbol_list_t *list)
{
    array_for_each(symbol, list)
        free(symbol->name);
    array_free(list);
}

const struct listed_symbol *symbol_list_find(const symbol_list_t *list, uint64_t address)
{
    const struct listed_symbol *symbol = array_at_or_below(list, address, address);

    return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}
