"""Parametric designs of the sample parts, as CSG trees in millimetres.

A builder takes a random generator and one of its class's styles, and samples the proportions and
the optional features. Rotational parts are built about the z axis. Threads are not modelled.
"""
