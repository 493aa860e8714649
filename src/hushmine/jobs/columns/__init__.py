"""What jobs on tables learn about each column before their own work."""
