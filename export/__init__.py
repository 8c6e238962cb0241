"""The compiler: a float model in, integer code out."""
