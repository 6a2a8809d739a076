"""Classify which side of a part faces a camera, trained on photos, on its CAD model, or on both.

`dataset` collects the poses and the photos, `training` fits and tests a `PoseRecogniser`, `review`
sets its threshold, and `models` finds a stored model and applies it to new photos.
"""
