"""Sealed channels, and the relay that carries them."""
