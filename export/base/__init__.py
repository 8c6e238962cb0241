"""What the rest stands on: stored files, safe folders, limits, and commands' errors."""
