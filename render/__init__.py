"""Draws the dashboard as lines of styled text. It needs no Textual, so exports use it too."""
