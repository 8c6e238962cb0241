"""Online learners in floating point, for study and for comparison with the chip's."""
