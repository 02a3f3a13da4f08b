"""Arrays as users hold them: in Python, in files, and checked against a model."""
