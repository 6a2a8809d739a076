"""Recognition of standard parts from geometry alone, with one recogniser for each family."""
