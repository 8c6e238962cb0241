"""How often to sample a system."""

from dataclasses import replace

from host.analysis.spectrum import welch
from host.systems.dynamics import Map, System

SHARE = 0.999  # of every channel's power, to lie below the Nyquist frequency
OVERSAMPLING = 10


def sampling_time(system: System) -> float:
    """Half the period of the highest frequency that matters in the Welch spectrum.

    The system's own `sampling_time` serves as a first guess, and may be several times too long or short.
    A map has nothing between its steps, so it keeps its own.
    """
    if isinstance(system, Map):
        return system.sampling_time
    fine = replace(
        system, sampling_time=system.sampling_time / OVERSAMPLING, transient=system.transient * OVERSAMPLING
    )
    return 0.5 / welch(fine.trajectory(20_000), fine.sampling_time).bandwidth(SHARE)
