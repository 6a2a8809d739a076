"""Pretrained image encoders and their weights."""
