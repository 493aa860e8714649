"""A throwaway group on one machine, with synthetic data."""
