"""Labels, attributes, the train/test split, and generated sample parts."""
