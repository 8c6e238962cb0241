"""What each column of a table is for: a time, the name of a series, a label or a channel."""
