"""Reads cases, in the forms in which people have them."""
