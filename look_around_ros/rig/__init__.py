"""Driving a head and capturing frames, as plain state machines without ROS or torch."""
