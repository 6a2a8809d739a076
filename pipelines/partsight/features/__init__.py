"""The per-part stages, accessors for their records, and the named features."""
