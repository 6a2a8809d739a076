"""Images of a part: viewpoints, the two renderers, view selection and light field descriptors."""
