# Read by `dg dev` and `dagster dev` in this directory when DAGSTER_HOME is not set.
telemetry:
  enabled: false
nux:
  enabled: false
