"""Reads what the user asked for, from flags, files or Python, into a `Setup`."""
