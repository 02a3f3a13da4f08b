"""The constraint engine on decision diagrams."""
