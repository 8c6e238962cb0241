/* As whole.ld, in pieces of a kilobyte or two. They lie too far apart for a branch, so the linker joins them with
 * addresses, which the loader can move. */
PHDRS { p0 PT_LOAD; p1 PT_LOAD; p2 PT_LOAD; p3 PT_LOAD; p4 PT_LOAD; }
SECTIONS {
    .one base + (1 << 26) : { *ftk_learner_state.c.o(.text* .rodata*) *ftk_outliers.c.o(.text* .rodata*) } :p1
    .two base + (2 << 26) : { *ftk_centers.c.o(.text* .rodata*) } :p2
    .three base + (3 << 26) : { *ftk_predictor.c.o(.text* .rodata*) *(.rodata.weights* .rodata.stream*) } :p3
    .four base + (4 << 26) : { *ftk_detector.c.o(.text* .rodata*) } :p4
    .text base : { *(.text* .rodata*) } :p0
    /DISCARD/ : { *(.ARM.exidx*) }
}
