"""What a member shares, and which jobs it agrees to."""
