"""Signals and learning, in floating point."""
