"""The steps of a run. Each fetches its inputs, and passes them to a function of tables."""
