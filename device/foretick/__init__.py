"""Foretick for MicroPython. A chip imports this package as `foretick`, and the host as `device.foretick`."""
