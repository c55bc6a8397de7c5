"""Turns a run into a file: one module a format."""
