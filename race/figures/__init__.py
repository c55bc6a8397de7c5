"""The statistics: what many requests add up to, and whether a difference or a limit holds beyond chance."""
