"""Arrays that algebra gives directly."""
