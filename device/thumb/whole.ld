/* Code and constants from `base` on, to be moved into MicroPython's heap. There are no variables. */
PHDRS { image PT_LOAD; }
SECTIONS {
    .text base : { *(.text* .rodata*) . = ALIGN(4); } :image
    /DISCARD/ : { *(.ARM.exidx*) }
}
