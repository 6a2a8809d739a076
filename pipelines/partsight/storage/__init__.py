"""Persistent state: the home directory, the result store, cache keys and serialization."""
