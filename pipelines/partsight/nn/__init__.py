"""Torch architectures and the training loop.

Importing torch takes seconds, so callers import these modules only when a network trains or
predicts. `training_config` is the exception: it does not depend on torch.
"""

import os

# With OpenMP's default spin count, idle threads busy-wait for so long that one busy core elsewhere
# on the machine makes training ten times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
