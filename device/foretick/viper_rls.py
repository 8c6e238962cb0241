"""`Rls` with its loops over the triangular factor in viper. `viper` explains `spare` and the wide products.

A 64-bit sum is `high * 2**32 + middle * 2**16 + low`, where the last two are 16 bits and a carry.
"""

import micropython
from micropython import const

from . import rls
from .fixed import saturate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .emitters import ptr32

_HALF = const(0xFFFF)


@micropython.viper
def _dot(a: ptr32, at: int, stride: int, bend: int, b: ptr32, count: int, parts: ptr32):
    """Sum `a[at] * b[i]` into `parts`, as `at` rises by `stride` and that falls by `bend`."""
    one = 1
    spare = 32 if one << 31 > 0 else 0
    high = 0
    middle = 0
    low = 0
    for i in range(count):
        x = a[at] << spare >> spare
        y = b[i] << spare >> spare
        n = (x & _HALF) * (y & _HALF)
        low += n & _HALF
        m = (n >> 16 & _HALF) + (x >> 16) * (y & _HALF)
        n = (x & _HALF) * (y >> 16) + (m & _HALF)
        middle += n & _HALF
        high += (x >> 16) * (y >> 16) + (m >> 16) + (n >> 16)
        at += stride
        stride -= bend
    parts[0] = high
    parts[1] = middle + (low >> 16)
    parts[2] = low & _HALF


class Rls(rls.Rls):
    def __init__(self, count: int, linear: int, outputs: int) -> None:
        super().__init__(count, linear, outputs)
        self.sum = self.zeros(3)

    def fit(self, start: int, count: int) -> int:
        parts = self.sum
        _dot(self.weights, start, 1, 0, self.features, count, parts)
        return ((parts[0] << 16) + parts[1] << 16) + parts[2]

    def whiten(self) -> int:
        features, parts, leverage = self.features, self.sum, 0
        for j in range(self.count):
            _dot(self.factor, j - 1, self.count - 2, 1, features, j, parts)
            self.steps[j] = step = saturate(features[j] + (parts[0] << 12) + (parts[1] >> 4), 24)
            self.gains[j] = gain = step * self.deviations[j] >> 26
            leverage += gain * gain >> 16
        return leverage

    @micropython.viper
    def sweep(self, errors, linear_errors):
        one = 1
        spare = 32 if one << 31 > 0 else 0
        top = (one << 30) - 1
        factor = ptr32(self.factor)
        steps = ptr32(self.steps)
        gains = ptr32(self.gains)
        count = int(self.count)
        linear = int(self.linear)
        at = 0
        for i in range(count):
            high = gains[i] << spare >> spare + 12
            middle = gains[i] << 4 & _HALF
            low = 0
            for j in range(i + 1, count + 1):
                gain = -16384 if high < -16384 else 16383 if high > 16383 else high
                gain = gain << 17 | middle << 1 | low >> 15
                if j == count:
                    self._step_weights(i, gain, errors)
                    break
                if j == linear:
                    self._step_weights(count + i, gain, linear_errors)
                entry = factor[at] << spare >> spare

                x = steps[j] << spare >> spare
                m = ((x & _HALF) * (gain & _HALF) >> 16 & _HALF) + (x >> 16) * (gain & _HALF)
                n = (x & _HALF) * (gain >> 16) + (m & _HALF)
                x = entry - ((x >> 16) * (gain >> 16) + (m >> 16) + (n >> 16) + (n >> 15 & 1))
                factor[at] = top if x > top else -1 - top if x < -1 - top else x

                x = gains[j] << spare >> spare
                n = (x & _HALF) * (entry & _HALF)
                low += n & _HALF
                m = (n >> 16 & _HALF) + (x >> 16) * (entry & _HALF)
                n = (x & _HALF) * (entry >> 16) + (m & _HALF)
                middle += (n & _HALF) + (low >> 16)
                high += (x >> 16) * (entry >> 16) + (m >> 16) + (n >> 16) + (middle >> 16)
                middle &= _HALF
                low &= _HALF
                at += 1
