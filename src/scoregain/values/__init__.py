"""Plain columns of values and their names, for checked inputs and saved models alike."""
