"""The detector and the intervals, on public faults and on simulated signals."""
