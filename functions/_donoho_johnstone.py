"""Where the blocks jump and the bumps peak in Donoho and Johnstone (1994), Table 1."""

PLACES = (0.1, 0.13, 0.15, 0.23, 0.25, 0.4, 0.44, 0.65, 0.76, 0.78, 0.81)
