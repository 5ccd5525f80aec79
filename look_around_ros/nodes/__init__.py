"""Thin rclpy shells. Nothing outside this package imports ROS."""
