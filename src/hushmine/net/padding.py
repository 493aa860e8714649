"""Size classes. A sealed message's exact length would tell the relay k, or how many columns."""

SMALLEST_CLASS = 2**12
_STEP = 2**18


def size_class(size: int) -> int:
    """4 KiB, 8 KiB, 16 KiB and so on to 256 KiB, and then each multiple of that."""
    if size > _STEP:
        return size + -size % _STEP
    return max(SMALLEST_CLASS, 1 << (size - 1).bit_length())


def largest_class_within(room: int) -> int:
    return room - room % _STEP if room > _STEP else 1 << (room.bit_length() - 1)
