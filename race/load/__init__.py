"""Load tests: many requests at once down each lane, in steps of rising pressure."""
