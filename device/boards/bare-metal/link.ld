/* The build writes memory.ld from board.toml, and checks that the image fits. */
INCLUDE memory.ld
ENTRY(reset)

SECTIONS
{
    .text flash_origin : {
        KEEP(*(.boot)) /* what a boot ROM expects before the vectors */
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.* .srodata .srodata.*)
        . = ALIGN(8);
    }
    .data ram_origin : AT(ADDR(.text) + SIZEOF(.text)) {
        data_start = .;
        *(.data .data.* .sdata .sdata.*)
        . = ALIGN(8); /* so that no gap, which no size would count, comes before .bss */
        data_end = .;
    }
    data_in_flash = LOADADDR(.data);
    .bss (NOLOAD) : {
        *(.bss .bss.* .sbss .sbss.*)
        . = ALIGN(4);
        bss_end = .;
    }
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame*) }
}
