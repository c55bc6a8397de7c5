"""Turns a lane as the user wrote it into a named `LaneSpec`."""
