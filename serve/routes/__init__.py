"""One module for each route, and the parts that they share."""
