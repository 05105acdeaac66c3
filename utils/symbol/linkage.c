#include "utils/symbol/linkage.h"

#include "utils/base/text.h"

enum { VERSION_HIDDEN = 0x8000 };

static void name_version(struct linkage *linkage, size_t index, const GElf_Shdr *header,
                         size_t name)
{
    index &= ~VERSION_HIDDEN;
    array_extend(&linkage->versions, index + 1);
    linkage->versions.items[index] = elf_strptr(linkage->elf, header->sh_link, name);
}

static void read_defined_versions(struct linkage *linkage, Elf_Data *data, const GElf_Shdr *header)
{
    GElf_Verdef version;
    GElf_Verdaux name;

    for (size_t at = 0; at <= INT_MAX && gelf_getverdef(data, at, &version);
         at += version.vd_next) {
        if (!(version.vd_flags & VER_FLG_BASE) && gelf_getverdaux(data, at + version.vd_aux, &name))
            name_version(linkage, version.vd_ndx, header, name.vda_name);
        if (!version.vd_next)
            break;
    }
}

static void read_needed_versions(struct linkage *linkage, Elf_Data *data, const GElf_Shdr *header)
{
    GElf_Verneed file;
    GElf_Vernaux version;

    for (size_t at = 0; at <= INT_MAX && gelf_getverneed(data, at, &file); at += file.vn_next) {
        for (size_t next = at + file.vn_aux;
             next <= INT_MAX && gelf_getvernaux(data, next, &version); next += version.vna_next) {
            name_version(linkage, version.vna_other, header, version.vna_name);
            if (!version.vna_next)
                break;
        }
        if (!file.vn_next)
            break;
    }
}

static void read_dynamic_section(struct linkage *linkage, Elf_Data *data)
{
    GElf_Dyn entry;

    for (int index = 0; gelf_getdyn(data, index, &entry); index++) {
        linkage->relocates_code |=
            entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL);
        if (entry.d_tag == DT_PLTGOT)
            linkage->got = entry.d_un.d_ptr;
    }
}

void linkage_init(struct linkage *linkage, Elf *elf)
{
    GElf_Shdr header;

    *linkage = (struct linkage){.elf = elf};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header))
            continue;
        if (header.sh_type == SHT_DYNSYM) {
            linkage->symbols = elf_getdata(section, NULL);
            linkage->symbol_section = elf_ndxscn(section);
            linkage->name_section = header.sh_link;
        } else if (header.sh_type == SHT_GNU_HASH) {
            linkage->gnu_hash = elf_getdata(section, NULL);
        } else if (header.sh_type == SHT_GNU_versym) {
            linkage->symbol_versions = elf_getdata(section, NULL);
        } else if (header.sh_type == SHT_GNU_verdef) {
            read_defined_versions(linkage, elf_getdata(section, NULL), &header);
        } else if (header.sh_type == SHT_GNU_verneed) {
            read_needed_versions(linkage, elf_getdata(section, NULL), &header);
        } else if (header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC) {
            /* Linkers put the PLT's last. */
            linkage->plt_relocations = elf_getdata(section, NULL);
        } else if (header.sh_type == SHT_DYNAMIC) {
            read_dynamic_section(linkage, elf_getdata(section, NULL));
        }
    }
}

void linkage_deinit(struct linkage *linkage)
{
    array_free(&linkage->versions);
}

bool linkage_symbol(const struct linkage *linkage, size_t index, struct dynamic_symbol *symbol)
{
    const char *name, *version = NULL;
    GElf_Versym number = 0;
    GElf_Sym entry;

    if (index > INT_MAX || !gelf_getsym(linkage->symbols, index, &entry))
        return false;
    name = elf_strptr(linkage->elf, linkage->name_section, entry.st_name);
    gelf_getversym(linkage->symbol_versions, index, &number);
    if ((size_t)(number & ~VERSION_HIDDEN) < linkage->versions.count)
        version = linkage->versions.items[number & ~VERSION_HIDDEN];
    *symbol = (struct dynamic_symbol){.name = name ? name : "",
                                      .version = version ? version : "",
                                      .address = entry.st_value,
                                      .size = entry.st_size,
                                      .type = GELF_ST_TYPE(entry.st_info),
                                      .is_defined = entry.st_shndx != SHN_UNDEF,
                                      .is_hidden = number & VERSION_HIDDEN};
    return true;
}

bool linkage_slot_symbol(const struct linkage *linkage, uint64_t slot,
                         struct dynamic_symbol *symbol)
{
    GElf_Rela entry;
    uint64_t index;

    if (!gelf_getrela(linkage->plt_relocations, 0, &entry))
        return false;
    index = (slot - entry.r_offset) / sizeof(uint64_t);
    return index <= INT_MAX && gelf_getrela(linkage->plt_relocations, index, &entry) &&
           entry.r_offset == slot && linkage_symbol(linkage, GELF_R_SYM(entry.r_info), symbol);
}

void linkage_relocations(const struct linkage *linkage, uint32_t type, relocations_t *found)
{
    struct dynamic_symbol symbol;
    GElf_Shdr header;
    GElf_Rela entry;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(linkage->elf, section));) {
        Elf_Data *data;

        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            header.sh_link != linkage->symbol_section)
            continue;
        data = elf_getdata(section, NULL);
        for (int index = 0; gelf_getrela(data, index, &entry); index++)
            if (GELF_R_TYPE(entry.r_info) == type &&
                linkage_symbol(linkage, GELF_R_SYM(entry.r_info), &symbol))
                array_add(found, {entry.r_offset, type, entry.r_addend, symbol});
    }
    array_sort_by(found, address);
}

static bool satisfies(const struct dynamic_symbol *symbol, const struct dynamic_symbol *reference)
{
    if (!symbol->address || !same_text(symbol->name, reference->name))
        return false;
    return *reference->version && *symbol->version ? same_text(symbol->version, reference->version)
                                                   : !symbol->is_hidden;
}

/* The symbols that may have a name: its chain in the hash table, or all if there is no table. */
static void narrow_search(const Elf_Data *table, const char *name, size_t *first, size_t *end)
{
    enum { BUCKET_COUNT, FIRST_SYMBOL, FILTER_SIZE, HEADER_WORDS = 4 };
    const uint32_t *words = table ? table->d_buf : NULL;
    size_t count = words ? table->d_size / sizeof *words : 0, buckets, chains;

    if (count < HEADER_WORDS || !words[BUCKET_COUNT])
        return;
    buckets = HEADER_WORDS + 2 * (size_t)words[FILTER_SIZE];
    chains = buckets + words[BUCKET_COUNT];
    if (chains > count)
        return;
    *first = *end = words[buckets + elf_gnu_hash(name) % words[BUCKET_COUNT]];
    if (!*first || *first < words[FIRST_SYMBOL])
        return;
    for (size_t link = chains + *first - words[FIRST_SYMBOL]; link < count; link++) {
        ++*end;
        if (words[link] & 1)
            break;
    }
}

bool linkage_find(const struct linkage *linkage, const struct dynamic_symbol *reference,
                  struct dynamic_symbol *found)
{
    size_t index = 0, end = SIZE_MAX;

    narrow_search(linkage->gnu_hash, reference->name, &index, &end);
    for (; index < end && linkage_symbol(linkage, index, found); index++)
        if (satisfies(found, reference))
            return true;
    return false;
}

bool linkage_imports(const struct linkage *linkage, bool (*is_wanted)(const char *name))
{
    GElf_Sym entry;

    for (int index = 0; gelf_getsym(linkage->symbols, index, &entry); index++) {
        const char *name = entry.st_shndx == SHN_UNDEF
                               ? elf_strptr(linkage->elf, linkage->name_section, entry.st_name)
                               : NULL;

        if (name && is_wanted(name))
            return true;
    }
    return false;
}
