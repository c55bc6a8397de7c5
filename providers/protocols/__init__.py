"""The wire protocols, one per module. Each builds requests and parses replies, with no I/O."""
