"""Our agent for objects: a visual hull, completed by a learned prior."""
