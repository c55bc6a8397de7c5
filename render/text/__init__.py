"""Lays out a lane's text: wrapping, Markdown and tints."""
