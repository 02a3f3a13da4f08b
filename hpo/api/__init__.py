"""What users call. Each module checks a request, and calls down."""
