"""One recogniser for each family of standard parts."""
