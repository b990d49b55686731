"""`SearchCV`: the cross-validation of any scikit-learn estimator, as an objective."""
