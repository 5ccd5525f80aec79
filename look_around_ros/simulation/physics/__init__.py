"""3D worlds with real dynamics, which MuJoCo simulates and renders."""
