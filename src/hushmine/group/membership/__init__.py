"""Who is in the group: invitations, the roster, and confirming it."""
