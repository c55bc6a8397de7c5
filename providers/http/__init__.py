"""Lanes that stream over HTTP."""
