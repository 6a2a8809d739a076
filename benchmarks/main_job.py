"""Accuracy, time, memory and store size of `partsight run` in a new home.

python benchmarks/main_job.py NEW_HOME [PARTS_DIRECTORY]
"""

import sys

from measuring import measure_first_run
from partsight.storage.home import Home

if __name__ == "__main__":
    measure_first_run(Home(sys.argv[1]), *sys.argv[2:])
