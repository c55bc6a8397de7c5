"""Puts decisions and caveats into words."""
