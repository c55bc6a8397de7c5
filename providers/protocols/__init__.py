"""One file a wire protocol: a request builder and a parser, neither doing I/O."""
