"""What the engine is asked to run, and what that may cost."""
