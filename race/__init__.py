"""Races and load tests: their set-up, timing, storage and results."""
