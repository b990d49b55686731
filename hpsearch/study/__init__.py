"""One study in one process, whatever its objective: finding it, and running it to its end."""
