"""What a series is like: its spectrum and the geometry of its attractor."""
