"""What people look at: episode folders, pictures, point clouds and reports."""
