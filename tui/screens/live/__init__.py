"""The screen on which races are started, and the parts that it is composed of."""
