/* The second-stage loader. The boot ROM copies these 256 bytes to RAM, and runs them if their checksum is
 * right. They map the flash into memory with the plain read command, which every flash chip has, and start
 * the program. */
    .syntax unified
    .thumb
    .section .boot, "ax"
    .balign 4

    .equ SSI_CTRLR0, 0x00
    .equ SSI_CTRLR1, 0x04
    .equ SSI_SSIENR, 0x08
    .equ SSI_BAUDR, 0x14
    .equ SSI_SPI_CTRLR0, 0xF4

loader:
    ldr r0, ssi
    movs r1, #0
    str r1, [r0, #SSI_SSIENR] /* its settings are locked while it is on */
    str r1, [r0, #SSI_CTRLR1] /* one frame for each read */
    movs r1, #4               /* 125 MHz / 4, and the command allows 50 MHz */
    str r1, [r0, #SSI_BAUDR]
    ldr r1, frames
    str r1, [r0, #SSI_CTRLR0]
    ldr r1, command
    movs r2, #SSI_SPI_CTRLR0
    str r1, [r0, r2]
    movs r1, #1
    str r1, [r0, #SSI_SSIENR]

    ldr r0, program
    ldr r1, vtor
    str r0, [r1]
    ldr r1, [r0, #0]
    mov sp, r1
    ldr r1, [r0, #4]
    bx r1

    .balign 4, 0
ssi:     .word 0x18000000
frames:  .word (31 << 16) | (3 << 8)              /* of 32 bits, received after a command and an address */
command: .word (0x03 << 24) | (2 << 8) | (6 << 2) /* 03h in 8 bits, then 24 bits of address, on one line */
program: .word 0x10000100
vtor:    .word 0xE000ED08

    .org 252, 0
    .word 0x90B03BAB /* CRC-32/MPEG-2 of the above. If it is wrong, the emulator gives the right one. */
