"""What ships: saved models, their JSON and their SQL. Needs neither SciPy nor scikit-learn."""
