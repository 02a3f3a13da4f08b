"""Rules, compiled so that algorithms can ask whether a row can be completed."""
