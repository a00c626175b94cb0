"""How jobs run: their processes, clocks and files, and the record of what they read."""
