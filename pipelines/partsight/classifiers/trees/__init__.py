"""Support for the `xgboost` classifier: attribute columns, samples, training and tuning."""
