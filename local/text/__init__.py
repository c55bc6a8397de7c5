"""Text models inside the worker: loading, prompts, sampling and parsing replies."""
