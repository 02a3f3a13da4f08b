"""Search spaces: parameters, their levels and constraints, and the arrays over them."""
