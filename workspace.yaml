load_from:
  - python_module: partsight_assets.definitions
