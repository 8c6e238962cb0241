"""Running the C compilers, and keeping what they build."""
