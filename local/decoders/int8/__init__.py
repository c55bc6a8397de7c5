"""The compiled int8 decoder for Llama-family models on a CPU."""
