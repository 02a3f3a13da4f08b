"""`hpo compare`: arrays, the full grid, random search and `hpo tune`, side by side."""
