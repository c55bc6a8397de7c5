"""Helpers that every layer may use: errors, files, text, limits, paths and optional extras."""
