"""The settings model, and the layers that its values are loaded from."""
