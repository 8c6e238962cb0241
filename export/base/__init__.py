"""What the rest stands on: files written whole, limits, and commands' errors."""
