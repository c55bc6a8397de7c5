"""The lane interface and its events, with the transports, protocols and vendors of hosted models."""
