"""From scored poses to a route."""
