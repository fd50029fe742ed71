"""Running a recipe in folds, and what is kept of that."""
