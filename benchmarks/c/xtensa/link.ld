/* The memories of QEMU's lx106, which starts at the first address of its system ROM. */
ENTRY(_start)
SECTIONS {
    .text 0x50000000 : { KEEP(*(.reset)) *(.literal* .text*) }
    .data 0x60000000 : { *(.rodata* .data* .bss*) . = ALIGN(16) + 0x10000; stack_top = .; }
}
