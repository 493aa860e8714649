"""A member's keys. All follow from one secret, which is stored only under its passphrase."""

import secrets
import unicodedata
from pathlib import Path
from typing import Annotated

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from hushmine.errors import InputError, RefusedError
from hushmine.group.storage import home
from hushmine.net.roster import Person
from hushmine.net.signatures import Key, public_bytes

FILE = "identity.json"
_SIGNS_OF_USE = ("state.json", "roster-*.json", "ledger.jsonl", "jobs")
_NONCE_BYTES = 12
# Argon2id's iterations, lanes and KiB, as RFC 9106 advises for machines with little memory.
_COST = (3, 4, 2**16)


class _Stretching(msgspec.Struct, frozen=True):
    salt: Key
    iterations: Annotated[int, msgspec.Meta(ge=1, le=100)]
    lanes: Annotated[int, msgspec.Meta(ge=1, le=64)]
    memory_kib: Annotated[int, msgspec.Meta(ge=2**10, le=2**21)]

    def key(self, passphrase: str) -> bytes:
        # Keyboards differ in how they compose accents.
        typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogatepass")
        return Argon2id(
            salt=self.salt,
            length=32,
            iterations=self.iterations,
            lanes=self.lanes,
            memory_cost=self.memory_kib,
        ).derive(typed)


class _Locked(msgspec.Struct, frozen=True):
    argon2id: _Stretching
    secret: bytes


def derive(secret: bytes, label: str, context: bytes = b"") -> bytes:
    return HKDF(SHA256(), 32, None, f"hushmine/1/{label}\0".encode() + context).derive(secret)


def encrypt(key: bytes, plain: bytes) -> bytes:
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, plain, None)


def decrypt(key: bytes, sealed: bytes) -> bytes | None:
    try:
        return AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
    except (InvalidTag, ValueError):
        return None


class Identity:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self.signing_key = Ed25519PrivateKey.from_private_bytes(derive(secret, "signing key"))
        self.sealing_key = X25519PrivateKey.from_private_bytes(derive(secret, "sealing key"))
        self.storage_key = derive(secret, "storage key")
        self.checkpoint_key = derive(secret, "checkpoint key")
        self.key = public_bytes(self.signing_key)

    def person(self, name: str) -> Person:
        return Person(name, self.key, self.sealing_key.public_key().public_bytes_raw())

    def private_value(self, occasion: bytes) -> int:
        """This member's term in the sum that makes a group key."""
        return int.from_bytes(derive(self._secret, "private value", occasion))

    def lane_key(self, other: Person, occasion: bytes) -> bytes:
        """Authenticates signs of life, which must be trusted before any key exchange."""
        shared = self.sealing_key.exchange(X25519PublicKey.from_public_bytes(other.sealing_key))
        return derive(shared, "lane key", occasion)


def create(folder: Path, passphrase: str) -> None:
    _lock_up(folder, secrets.token_bytes(32), passphrase)


def change_passphrase(folder: Path, unlocked: Identity, passphrase: str) -> None:
    _lock_up(folder, unlocked._secret, passphrase)


def _lock_up(folder: Path, secret: bytes, passphrase: str) -> None:
    if not passphrase:
        raise InputError("The passphrase is empty. It protects this member's keys: choose one.")
    stretching = _Stretching(secrets.token_bytes(32), *_COST)
    sealed = encrypt(stretching.key(passphrase), secret)
    home.save(folder / FILE, "identity", _Locked(stretching, sealed))


def exists(folder: Path) -> bool:
    return (folder / FILE).exists()


def is_in_use(folder: Path) -> bool:
    """Keys that have never been in a group, as after a failed `join`, may be replaced."""
    return exists(folder) and any(any(folder.glob(name)) for name in _SIGNS_OF_USE)


def require(folder: Path) -> None:
    if not exists(folder):
        raise not_in_a_group(folder)


def unlock(folder: Path, passphrase: str) -> Identity:
    require(folder)
    locked = home.load(folder / FILE, "identity", _Locked)
    secret = decrypt(locked.argon2id.key(passphrase), locked.secret)
    if secret is None:
        raise RefusedError(f"Wrong passphrase for the member in {folder}.")
    return Identity(secret)


def not_in_a_group(folder: Path) -> InputError:
    return InputError(
        f"There is no group member in {folder}. Start a group with `hushmine create`, join one "
        "with `hushmine join`, or set HUSHMINE_HOME to the member's folder."
    )
