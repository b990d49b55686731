"""Engines advance networks by some epochs and give back their validation curves."""
