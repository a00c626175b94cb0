"""The compiled banded algebra beneath the smoothers."""
