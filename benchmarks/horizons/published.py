"""What Dercole, Sangiorgio and Schmirander report, in their Table 1 and Sections 2.2 and 3."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Published:
    sampling_time: float
    exponent: float  # the largest, per unit of time
    dimension: float
    samples: int
    rate: float
    horizon: float  # in Lyapunov times

    @property
    def lyapunov_time(self) -> float:
        """In samples. It is the unit of every horizon in this benchmark, as it is of the paper's."""
        return 1 / (self.exponent * self.sampling_time)


PUBLISHED = {
    "logistic": Published(1, 0.354, 0.50, 10**4, 1e-3, 5.41),
    "henon": Published(1, 0.432, 1.26, 10**4, 1e-3, 5.44),
    "generalized-henon": Published(1, 0.277, 2.13, 10**4, 1e-3, 4.65),
    "lorenz": Published(0.1, 0.905, 2.06, 10**4, 1e-4, 4.37),
    "liley": Published(2, 0.047, 2.10, 10**6, 1e-4, 4.66),
}
