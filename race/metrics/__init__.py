"""From the events of one request to numbers, and from many numbers to statistics."""
