"""Parameters, values and rule trees: plain data that neither parses nor solves."""
