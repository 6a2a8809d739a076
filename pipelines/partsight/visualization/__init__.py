"""Charts, images of parts, contact sheets and wear maps."""
