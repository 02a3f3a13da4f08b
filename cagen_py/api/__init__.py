"""The public functions. Each checks a request, and calls down."""
