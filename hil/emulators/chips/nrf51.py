"""The nRF51's ADC."""

from hil.emulators.chips.nrf import Nrf

ADC_END, ADC_RESULT = 0x4000_7100, 0x4000_7508


class Peripherals(Nrf):
    page = 1024

    def reset(self) -> int:
        self.readers |= {ADC_END: lambda: 1, ADC_RESULT: self.convert}
        return super().reset()
