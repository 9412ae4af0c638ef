"""Measurements and drills of `garbf serve` and `garbf stream`, on loopback."""
