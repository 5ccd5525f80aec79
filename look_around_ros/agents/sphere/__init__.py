"""The `sphere` agent: any lens, any limits, continuous poses."""
