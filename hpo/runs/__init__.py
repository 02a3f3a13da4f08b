"""A run's folder: its store, its summary and its saved model."""
