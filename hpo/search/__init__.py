"""The adaptive search: a covering array, then candidates chosen by a surrogate, all of them raced."""
