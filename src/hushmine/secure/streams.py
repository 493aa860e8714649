"""Uniform random bytes, from AES-CTR."""

import secrets

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_ZEROS = memoryview(bytes(2**16))
_CIPHER_BLOCK = 16


class Stream:
    """A keystream that only moves forward, so no mask is used twice.

    Two members with the same key read the same bytes, provided that they read the same amounts.
    Without a key, the stream is private to its maker.
    """

    def __init__(self, key: bytes | None = None) -> None:
        cipher = algorithms.AES256(key or secrets.token_bytes(32))
        self._encryptor = Cipher(cipher, modes.CTR(bytes(_CIPHER_BLOCK))).encryptor()

    def read(self, size: int) -> memoryview:
        # update_into asks for a block of spare room.
        buffer = np.empty(size + _CIPHER_BLOCK, np.uint8).data
        for start in range(0, size, len(_ZEROS)):
            self._encryptor.update_into(_ZEROS[: size - start], buffer[start:])
        return buffer[:size]
