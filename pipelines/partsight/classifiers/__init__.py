"""The classifiers. `base` defines their interface, and `registry` lists them by method name."""
