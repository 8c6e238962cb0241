"""Counting instructions under unicorn: in all, and for each call to a watched function."""

from collections.abc import Mapping

import unicorn

from hil.emulators.cores import Core


class Counter:
    """Counts a block of instructions at a time, which is exact: calls and returns end a block."""

    def __init__(self, cpu: unicorn.Uc, core: Core, entries: Mapping[str, int]):
        self.total = 0
        self.calls: dict[str, list[int]] = {name: [] for name in entries}
        self._cpu, self._core = cpu, core
        self._names = {address: name for name, address in entries.items()}
        self._blocks: dict[tuple[int, int], int] = {}
        self._open: list[tuple[int, str, int]] = []  # return address, function, total on entry
        self._hook: int | None = None

    def switch(self, on: bool) -> None:
        """Start or stop, while the core is not running."""
        if on == (self._hook is not None):
            return
        if self._hook is None:
            self._hook = self._cpu.hook_add(unicorn.UC_HOOK_BLOCK, self._enter)
        else:
            self._cpu.hook_del(self._hook)
            self._hook = None
        self._open.clear()
        # Code that is already translated knows nothing of the change.
        for start, end, access in self._cpu.mem_regions():
            if access & unicorn.UC_PROT_EXEC:
                self._cpu.ctl_remove_cache(start, end)

    def _enter(self, cpu: unicorn.Uc, address: int, size: int, _: object) -> None:
        while self._open and self._open[-1][0] == address:
            _, name, before = self._open.pop()
            self.calls[name].append(self.total - before)
        # A jump to its own first instruction is a loop, and no call.
        if address in self._names and all(self._names[address] != name for _, name, _ in self._open):
            self._open.append((cpu.reg_read(self._core.link) & ~1, self._names[address], self.total))
        block = address, size
        if block not in self._blocks:
            self._blocks[block] = len(self._core.lengths(bytes(cpu.mem_read(address, size))))
        self.total += self._blocks[block]
