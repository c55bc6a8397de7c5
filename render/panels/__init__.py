"""The panels of a frame, apart from its charts."""
