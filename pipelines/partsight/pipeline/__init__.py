"""One run: its plan, split, training, evaluation and manifest."""
