"""LightGBM models on disjoint shards of a table, joined by a vote (Sokolov and Herndon, ICPRAM 2021)."""
