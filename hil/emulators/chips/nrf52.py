"""The nRF52's ADC, which writes its results to RAM."""

from hil.emulators.chips.nrf import Nrf

SAADC_START, SAADC_SAMPLE, SAADC_STARTED, SAADC_END = 0x4000_7000, 0x4000_7004, 0x4000_7100, 0x4000_7104
SAADC_ENABLE, SAADC_PSELP, SAADC_PTR, SAADC_MAXCNT = 0x4000_7500, 0x4000_7510, 0x4000_762C, 0x4000_7630
UICR = 0x1000_1000, 0x1000


class Peripherals(Nrf):
    regions = *Nrf.regions, UICR
    page = 4096

    def reset(self) -> int:
        self._buffer: int | None = None
        self.writers |= {SAADC_START: self._start, SAADC_SAMPLE: self._sample}
        return super().reset()

    def _start(self, _: int) -> None:
        if self.registers[SAADC_ENABLE] and self.registers[SAADC_MAXCNT] == 1:
            self._buffer = self.registers[SAADC_PTR]
            self.registers[SAADC_STARTED] = 1

    def _sample(self, _: int) -> None:
        if self._buffer is not None and self.registers[SAADC_PSELP]:
            self.cpu.mem_write(self._buffer, self.convert().to_bytes(2, "little"))
            self._buffer = None
            self.registers[SAADC_END] = 1
