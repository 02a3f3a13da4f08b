"""The two command lines, `cagen-py` and `hpo`: they parse options, call the libraries and print."""
