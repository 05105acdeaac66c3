/*
 * The first block of stubs and sites is a segment of its own, which takes no room in the file. It
 * is read-only until it is used, so that garbage collectors do not take it for their roots.
 */
SECTIONS
{
    .ftr_sites ALIGN(CONSTANT(MAXPAGESIZE)) + 2 * CONSTANT(MAXPAGESIZE) : { *(.ftr_sites) }
}
INSERT AFTER .bss;
