"""Studies in a SQL database: in Optuna's tables for its tools, and in our own for the rest."""
