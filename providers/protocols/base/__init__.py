"""What the protocols share: base classes, and readers for JSON and errors."""
