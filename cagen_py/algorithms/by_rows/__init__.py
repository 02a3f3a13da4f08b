"""Growth and search that work on whole rows, for product lines: thousands of parameters under clauses."""
