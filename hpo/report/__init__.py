"""A run as text for a terminal, and as one HTML page that needs no network."""
