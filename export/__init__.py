"""Exports a run to a file, with one module per format."""
