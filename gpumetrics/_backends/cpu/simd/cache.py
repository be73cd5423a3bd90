"""A disk cache for compiled loops that any number of processes may fill at once.

Numba's own cache numbers its files and lists them in an index, without a lock. Two writers can leave the
index pointing at the code of another signature. Here each file is content-addressed instead: its name is a
hash of everything that the code depends on, so there is no shared state to race on.
"""

import contextlib
import hashlib
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize

_DIGEST_BYTES = hashlib.sha256().digest_size


def _hash_of_sources() -> str:
    """A loop inlines helpers and constants from other files, so a change to any of those outdates it."""
    backends = Path(__file__).parents[2]
    paths = [*backends.glob("*.py"), *(backends / "cpu").rglob("*.py")]
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(paths)))).hexdigest()


_TOOLCHAIN = _hash_of_sources(), numba.__version__, llvmlite.__version__, sys.version


class LoopCache(caching.FunctionCache):
    """Keeps Numba's choice of folder and its serialisation. A damaged file or a failed write is a miss."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        path = self._path(signature, context.codegen())
        try:
            content = path.read_bytes()
        except OSError:
            return None
        payload = content[_DIGEST_BYTES:]
        if content[:_DIGEST_BYTES] != _checksum(path, payload):
            return None
        return self._impl.rebuild(context, pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        path, payload = self._path(signature, compiled.codegen), serialize.dumps(self._impl.reduce(compiled))
        draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_checksum(path, payload) + payload)
            draft.replace(path)
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._py_func
        key = _TOOLCHAIN, function.__module__, function.__qualname__, signature, codegen.magic_tuple()
        digest = hashlib.sha256(repr(key).encode()).hexdigest()
        return Path(self.cache_path, f"{function.__name__}-{digest[:32]}.loop")


def _checksum(path: Path, payload: bytes) -> bytes:
    """It covers the name too, so that a file which was copied over another is not loaded in its place."""
    return hashlib.sha256(path.name.encode() + payload).digest()
