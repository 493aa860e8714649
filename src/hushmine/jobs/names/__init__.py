"""Finding the frequent names, of items or of levels, in an exact job."""
