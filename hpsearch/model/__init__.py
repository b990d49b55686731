"""The saved model: its networks, its column handling, its labels and its threshold."""
