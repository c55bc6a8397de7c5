"""The local voice pipeline: speech to text, any text lane, then text to speech."""
