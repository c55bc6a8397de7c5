"""Events, transports, protocols and the table of vendors."""
