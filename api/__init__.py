"""The Python API. Its public names are those in `streamrace.__all__`."""
