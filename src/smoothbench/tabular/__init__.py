"""Smoothing a column of a CSV or TSV file: the `smoothbench smooth` command and its reader."""
