"""Connections to a provider, over HTTP or a WebSocket: opening, timing, pacing and retrying them."""
