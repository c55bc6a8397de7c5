"""The forward pass of a language model: one decoder for each way to run it."""
