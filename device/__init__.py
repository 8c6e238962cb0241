"""What runs on the chip: the C runtime, the MicroPython package, the firmware and the boards."""
