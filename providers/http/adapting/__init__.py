"""Fits a request to what a lane takes, and learns from what it refuses."""
