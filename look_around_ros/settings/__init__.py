"""Validated settings. The launch file imports these, so they need only PyYAML."""
