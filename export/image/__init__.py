"""The dashboard as a picture or an animation."""
