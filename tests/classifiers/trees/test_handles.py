import subprocess
import sys

# An attribute of `sys` is released only after the globals of every other module are cleared.
SCRIPT = """
import sys
import numpy as np
import xgboost
from partsight.classifiers.trees.training import BoosterTrainer
from partsight.classifiers.trees.training_samples import TrainingSamples

trainer = BoosterTrainer(class_count=2, seed=0, thread_count=1)
sys.survivors = [xgboost.core]
for count in (10, 300):  # exact splits, and histogram splits
    indices = np.arange(count)
    matrix = trainer.build_matrix(
        TrainingSamples(indices[:, None], indices, indices % 2, np.ones(count))
    )
    sys.survivors += [matrix, trainer.train_booster(matrix, {"rounds": 1})]
"""


def test_matrices_and_boosters_that_are_alive_at_exit_print_nothing():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
