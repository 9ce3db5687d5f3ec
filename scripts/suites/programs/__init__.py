"""What runs inside the jobs."""
