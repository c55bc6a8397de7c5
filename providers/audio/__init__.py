"""PCM audio, and the user's recorded speech."""
