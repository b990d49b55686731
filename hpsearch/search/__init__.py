"""Deciding what to train, running it, and judging the outcome."""
