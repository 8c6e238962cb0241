"""Free-run errors on plants with inputs."""
