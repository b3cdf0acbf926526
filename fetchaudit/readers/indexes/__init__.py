"""Vector stores and dumps of chunks: `stores` reads the entries of each, and `joining` makes pages of them."""
