"""Records that wait on disk for the end of the run, so that memory does not grow with their number."""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any

_BATCH_BYTES = 1 << 21


class Stage:
    """A list that can be added to and then read, any number of times. Its file goes even if the run is killed."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, value: Any) -> None:
        """Raises OSError, and ValueError for a value that cannot be pickled."""
        try:
            data = pickle.dumps(value)
        except (pickle.PicklingError, AttributeError) as error:
            raise ValueError(str(error)) from None
        self._file.write(data)
        self._count += 1

    def batches(self) -> Iterator[list[Any]]:
        """Yield the values in order, a few megabytes at a time."""
        start = self._file.seek(0)
        batch = []
        for _ in range(self._count):
            batch.append(pickle.load(self._file))
            if self._file.tell() - start > _BATCH_BYTES:
                yield batch
                batch, start = [], self._file.tell()
        if batch:
            yield batch

    def __iter__(self) -> Iterator[Any]:
        for batch in self.batches():
            yield from batch

    def close(self) -> None:
        # Closing flushes, which fails again on a full disk, and nothing reads these bytes any more.
        with suppress(OSError):
            self._file.close()
