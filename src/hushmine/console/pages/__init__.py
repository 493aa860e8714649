"""What each page shows, and what its forms do. The work is done by `group.Member`."""
