"""Run files, and the state of a run that is folded from their records."""
