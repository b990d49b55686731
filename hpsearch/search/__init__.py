"""The search itself: samplers, pruning, the runner and its pools. It knows only an objective."""
