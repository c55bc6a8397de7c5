"""The code that runs in the engine's process, which sends the requests and times the replies."""
