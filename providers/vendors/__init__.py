"""The table of vendors, with their addresses, keys and prices."""
