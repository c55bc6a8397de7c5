"""An OpenAI-compatible HTTP server in front of any lanes."""
