"""The engine, the run file, and the fold from events to numbers."""
