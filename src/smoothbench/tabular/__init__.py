"""Users' files, for `smoothbench smooth` and a study's applications.

source (bytes to text) -> table (header and rows) -> read (columns, by way of decimals and dates).
"""
