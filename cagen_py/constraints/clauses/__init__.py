"""The constraint engine on clauses, for rules whose decision diagram would be too large."""
