"""Lanes that hold a voice conversation over a WebSocket."""
