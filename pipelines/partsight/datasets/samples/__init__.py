"""Procedurally generated parts: the sample catalogue, its designs and their CAD operations."""
