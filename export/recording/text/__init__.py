"""Parsing text into a table: delimited rows, or a serial capture with labels."""
