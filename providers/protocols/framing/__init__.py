"""Decoders that split a byte stream into messages."""
