"""`hpo report`: any run as one HTML page that needs no network."""
