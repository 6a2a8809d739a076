"""Test accuracy and training time of the given methods, in both profiles. Run it on a GPU.

python benchmarks/paper_profile.py HOME PARTS METHOD...
"""

import sys

from partsight.classifiers.registry import validate_method_names
from partsight.config.settings import Settings
from partsight.pipeline.metrics import compute_overall_scores
from partsight.pipeline.run import open_run
from partsight.pipeline.steps.models import METHOD_STEPS
from partsight.storage.home import Home


def main(home: str, parts_directory: str, *methods: str) -> None:
    validate_method_names(methods)
    for profile in ("laptop", "paper"):
        settings = Settings(parts=parts_directory, profile=profile, methods=list(methods))
        with open_run(Home(home), settings) as run:
            for method in methods:
                result = run.get(METHOD_STEPS[method])
                scores = compute_overall_scores(result.predictions.query("split == 'test'"))
                initial_loss = result.losses[:20].mean()
                final_loss = result.losses[-100:].mean()
                print(
                    f"{method}, {profile}: {scores['accuracy']:.1%} of {scores['test_parts']}; "
                    f"{result.training_seconds:.0f} s to train; "
                    f"loss from {initial_loss:.2f} to {final_loss:.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
