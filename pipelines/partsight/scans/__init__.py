"""3D scans of used parts: simulation, descriptors, registration to CAD models, and wear maps."""
