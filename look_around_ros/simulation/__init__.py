"""A head and a camera that stand in for hardware, faults included. No ROS here."""
