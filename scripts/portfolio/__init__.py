"""Learning the strong space's first trials, offline, on tables that no benchmark uses."""
