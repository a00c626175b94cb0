"""`smooth(x, y)`: a local blend of adaptive smoothers, with the noise level estimated along x."""
