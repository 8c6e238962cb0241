"""A board under unicorn, which runs inside this process whenever its port is read.

The core runs from one sleep to the next, and takes its interrupts there. The chip's clock follows real time
while it sleeps. While it runs, an instruction takes one cycle if it is counted, and otherwise none.
"""

import contextlib
import importlib
import statistics
import threading
import time
from collections.abc import Callable, Mapping
from concurrent import futures
from typing import Any

import unicorn

from hil.emulators.chips.chip import Chip
from hil.emulators.cores import CORES
from hil.emulators.counter import Counter
from hil.emulators.emulator import Emulator, EmulatorError
from hil.image import Image

_PAINT = b"\xa5"  # RAM's content at power-on
_BACK = 0x1F00_0000  # interrupts return to a sleep instruction here: below RAM, where no chip has memory
_WFI = {unicorn.UC_ARCH_ARM: bytes.fromhex("30bf"), unicorn.UC_ARCH_RISCV: bytes.fromhex("73005010")}
_NOWHERE = _BACK + 0x800  # where a run is told to end
_COUNTING_SLOWDOWN = 30  # how much longer firmware may take while each block calls Python
_TIMER_READ = 1 / 16e6  # seconds that reading the timer takes, so that a loop which waits on it ends


class Machine(Emulator):
    speed = 1.0  # how many times faster than real time the chip sleeps
    hang_seconds = 10  # seconds that firmware may run without sleeping

    def __init__(self, image: Image, entries: Mapping[str, int]):
        super().__init__(image.board.baud)
        self._image, self._core = image, CORES[image.board.core]
        board, cpu = image.board, self._core.create()
        self._cpu = cpu
        cpu.mem_map(board.flash_origin, board.flash, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        cpu.mem_write(board.flash_origin, image.bin.read_bytes())
        cpu.mem_map(board.ram_origin, board.ram, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        cpu.mem_write(board.ram_origin, _PAINT * board.ram)
        cpu.mem_map(_BACK, 0x1000, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        cpu.mem_write(_BACK, _WFI[self._core.architecture] * 2)
        cpu.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)  # type: ignore[attr-defined]
        cpu.hook_add(unicorn.UC_HOOK_TLB_FILL, self._describe_page)

        self._counter = Counter(cpu, self._core, entries)
        model = importlib.import_module(f"hil.emulators.chips.{board.peripherals}")
        self.chip: Chip = model.Peripherals(cpu, board, self._clock)
        self._idle = 0.0  # the chip's seconds, without those of counted instructions
        self._due = time.monotonic()  # the real time that the last sleep should have ended
        self._lock = threading.Condition()  # one thread may send while another receives
        self._thread = futures.ThreadPoolExecutor(1)
        self._stopping = False
        self._power_on, self._asleep = cpu.context_save(), cpu.context_save()
        self.reset()

    def send(self, data: bytes) -> None:
        """The chip gets the bytes when the port is next read, so that one run serves several requests."""
        with self._lock:
            self.chip.line += data
            self._lock.notify()

    def receive(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        with self._lock:
            while not (data := self._answer()):
                wait, left = self._take_alarm(), deadline - time.monotonic()
                if left <= 0:
                    return self.chip.collect()
                if wait:
                    self._lock.wait(min(wait, left))
            return data

    def reset(self) -> None:
        with self._lock:
            self.chip.line.clear()
            self._cpu.context_restore(self._power_on)
            self._due = time.monotonic()
            self._run(lambda: self._execute(self.chip.reset()))
            self.run_until_idle()

    def close(self) -> None:
        self._thread.shutdown()
        self.port.close()

    def instructions(self, function: str) -> float | None:
        calls = self._counter.calls.get(function)
        return statistics.fmean(calls) if calls else None

    def peak_stack(self) -> int:
        board, static = self._image.board, self._image.static_bytes
        return len(self._cpu.mem_read(board.ram_origin + static, board.ram - static).lstrip(_PAINT))

    def run_until_idle(self) -> None:
        """Let the chip deal with all that the line has for it."""
        with self._lock:
            self._run(self._serve_line)

    def _answer(self) -> bytes:
        if self.chip.line:
            self.run_until_idle()
        return self.chip.collect()

    def _describe_page(self, cpu: unicorn.Uc, address: int, access: int, page: Any, _: None) -> bool:
        """Declare that RAM holds no code. Unicorn then stores to it ten times faster."""
        if access != unicorn.UC_MEM_FETCH:
            self._core.repair_it_state(cpu)
        in_ram = address >= self._image.board.ram_origin  # with that of the peripherals
        page.paddr, page.perms = address, unicorn.UC_PROT_ALL & ~(unicorn.UC_PROT_EXEC if in_ram else 0)
        return True

    def _clock(self) -> float:
        self._idle += _TIMER_READ
        return self._idle + self._counter.total / self._image.board.clock_hz

    def _take_alarm(self) -> float:
        """Take the timer's interrupt if it is due. Otherwise return the real seconds until it is."""
        if self.chip.alarm is None:
            return 1.0
        sleep = max(0.0, self.chip.alarm - self._clock())
        wait = self._due + sleep / self.speed - time.monotonic()
        if wait > 0:
            return wait
        self._idle += sleep
        self._due += sleep / self.speed
        self.chip.alarm = None
        self._run(self._serve_alarm)
        return 0.0

    def _serve_alarm(self) -> None:
        self._interrupt(timer=True)
        self._serve_line()

    def _serve_line(self) -> None:
        while not self._stopping and self.chip.advance():
            self._interrupt(timer=False)

    def _interrupt(self, timer: bool) -> None:
        """Run the handler, and then the main program until it sleeps again."""
        self._cpu.context_update(self._asleep)
        self._execute(self.chip.interrupt(timer, _BACK))
        self._cpu.context_restore(self._asleep)
        self._execute(self._cpu.reg_read(self._core.pc))

    def _execute(self, address: int) -> None:
        self._cpu.emu_start(address | self._core.thumb, _NOWHERE)

    def _run(self, job: Callable[[], None]) -> None:
        """The core has a thread of its own. On this one, unicorn's callbacks would swallow Ctrl-C."""
        self._counter.switch(self.counting)
        self._stopping = False
        running = self._thread.submit(job)
        try:
            # A second at a time, so that a computer's own sleep does not count.
            for _ in range(self.hang_seconds * (_COUNTING_SLOWDOWN if self.counting else 1)):
                with contextlib.suppress(TimeoutError):
                    return running.result(1)
        except unicorn.UcError as error:
            raise EmulatorError(f"the firmware faulted in {self._place()}: {error}") from None
        finally:
            while not running.done():
                self._stopping = True
                self._cpu.emu_stop()
                futures.wait([running], 0.01)
        raise EmulatorError(f"the firmware is stuck in {self._place()}: it never sleeps")

    def _place(self) -> str:
        pc = self._cpu.reg_read(self._core.pc)
        names = [name for name, (start, size) in self._image.symbols.items() if start <= pc < start + size]
        return f"{names[0]} at {pc:#x}" if names else f"{pc:#x}"
