"""What a board says of itself over the serial line."""
