"""Nested dicts and lists of plain values and arrays, as one safetensors file. Nothing in one is ever run.

Arrays become tensors named by their path. The rest is JSON in the metadata, with {"$tensor": name} in their place.
"""

import contextlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError

from .disk import check_format
from .file_kinds import file_kind


def pack(tree: dict[str, Any], content: str, version: int) -> bytes:
    """A tree as the bytes of a file. `content` says what kind of file it is, and `version` its format."""
    tensors: dict[str, Array] = {}

    def encode(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            tensors[path] = np.array(value, order="C")
            return {"$tensor" if isinstance(value, np.ndarray) else "$scalar": path}
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {key: encode(item, f"{path}.{key}") for key, item in value.items()}
        if isinstance(value, dict):
            return {"$pairs": encode([list(pair) for pair in value.items()], path)}
        if isinstance(value, list | tuple):
            items = [encode(item, f"{path}.{index}") for index, item in enumerate(value)]
            return items if isinstance(value, list) else {"$tuple": items}
        return value

    # Each top-level entry is a metadata key of its own; words are stored bare, so that any viewer shows them.
    encoded = {key: encode(value, key) for key, value in tree.items()}
    metadata = {key: value if _is_word(value) else json.dumps(value) for key, value in encoded.items()}
    return safetensors.numpy.save(tensors, {"format": str(version), "content": content, **metadata})


def _is_word(value: Any) -> bool:
    """Whether a value can be stored bare, with no risk of being read as JSON."""
    return isinstance(value, str) and value[:1].isalpha() and value not in ("null", "true", "false", "NaN", "Infinity")


def unpack(path: Path, content: str, newest: int, with_arrays: bool = True) -> dict[str, Any]:
    """Read the tree in a file. Call it inside `disk.reading`.

    Without arrays it reads only the header, and leaves None in their place.
    """
    with path.open("rb") as raw:
        if raw.read(9)[8:] != b"{":
            raise UserError(str(file_kind(path) or "it is not a safetensors file."))
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("content") != content:
                raise UserError(f"it is not an Upright {content} (it holds: {metadata.get('content', 'other data')}).")
            check_format(json.loads(metadata["format"]), newest)

            def decode(node: dict[str, Any]) -> Any:
                if name := node.get("$tensor") or node.get("$scalar"):
                    array = np.array(file.get_tensor(name)) if with_arrays else None
                    return array[()] if array is not None and "$scalar" in node else array
                return tuple(node["$tuple"]) if "$tuple" in node else dict(node.get("$pairs", node))

            return {
                key: text if _is_word(text) else json.loads(text, object_hook=decode) for key, text in metadata.items()
            }
    except safetensors.SafetensorError as error:
        raise UserError(f"it is cut off or damaged ({error}).") from error


def content_of(path: Path) -> str:
    """The kind of file that `pack` was told it is, or nothing for any other file."""
    with contextlib.suppress(safetensors.SafetensorError), safetensors.safe_open(path, "numpy") as file:
        return str((file.metadata() or {}).get("content", ""))
    return ""


def all_finite(tree: Any) -> bool:
    """Whether no array in a tree holds NaN or infinity."""
    if isinstance(tree, dict):
        return all(map(all_finite, tree.values()))
    if isinstance(tree, list | tuple):
        return all(map(all_finite, tree))
    return bool(np.isfinite(tree).all()) if isinstance(tree, np.ndarray) else True
