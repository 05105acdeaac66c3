/*
 * The first block of stubs and sites is a segment of its own, which takes no room in the file. It
 * is read-only until it is used, so that garbage collectors do not take it for their roots.
 */
SECTIONS
{
    HIDDEN(ftr_state_end = .);
    .ftr_sites ALIGN(CONSTANT(MAXPAGESIZE)) + 2 * CONSTANT(MAXPAGESIZE) : { *(.ftr_sites) }
}
INSERT AFTER .bss;

/* Leaving a process resets all variables but the kept ones: see abi/attach.h. */
SECTIONS
{
    .ftr_data : { *(.ftr_kept) HIDDEN(ftr_state = .); *(.data .data.rel .data.rel.local) }
}
INSERT BEFORE .bss;
