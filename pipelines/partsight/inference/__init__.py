"""Apply trained classifiers: class predictions and function/structure codes for any files."""
