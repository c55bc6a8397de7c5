"""The process that holds a local model, and the client that drives it."""
