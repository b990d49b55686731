"""The user's own objectives: a function written for Optuna, or any command."""
