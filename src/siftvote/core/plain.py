"""Objects to JSON and plain arrays, and back, without running any code from the data."""

import json
from collections.abc import Callable
from hashlib import sha256
from typing import Any

import numpy as np

from siftvote.core.storable import stored_class, stored_class_of


def _are_many_texts(value: Any) -> bool:
    is_flat = isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object)
    return is_flat and getattr(value, "ndim", 1) == 1 and len(value) > 100 and set(map(type, value)) == {str}


class Flattener:
    """Turns an object into a JSON tree. Its arrays collect in `arrays`; a shared part is kept once."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._seen: dict[int, tuple[int, Any]] = {}
        self._numbers: dict[tuple[Any, ...], int] = {}

    def flatten(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, float):
            return value if np.isfinite(value) else {"float": repr(value)}
        if isinstance(value, tuple):
            return {"tuple": [self.flatten(item) for item in value]}
        if id(value) in self._seen:
            return {"same": self._seen[id(value)][0]}
        node = self._flatten_part(value)
        node["id"] = len(self._seen)
        self._seen[id(value)] = (node["id"], value)  # Holding the value keeps its id from being reused.
        return node

    def _number_of(self, array: np.ndarray) -> int:
        """Arrays that are equal, such as the features' names in several parts, are kept once."""
        key = array.dtype.str, array.shape, array.flags.fnc, sha256(array.ravel().view("u1").data).digest()
        if self._numbers.setdefault(key, len(self.arrays)) == len(self.arrays):
            self.arrays.append(array)
        return self._numbers[key]

    def _flatten_part(self, value: Any) -> dict[str, Any]:
        if _are_many_texts(value):
            text = json.dumps(list(value)).encode()
            return {
                "texts": self._number_of(np.frombuffer(text, np.uint8)),
                "is_list": isinstance(value, list),
            }
        if isinstance(value, list):
            return {"list": [self.flatten(item) for item in value]}
        if isinstance(value, dict):
            return {"dict": [[self.flatten(key), self.flatten(item)] for key, item in value.items()]}
        if isinstance(value, np.ndarray):
            if value.dtype == object:
                return {"objects": [self.flatten(item) for item in value.flat], "shape": value.shape}
            return {"array": self._number_of(value)}
        stored = stored_class_of(value)
        state = {key: self.flatten(item) for key, item in stored.state_of(value).items()}
        return {"class": stored.tag, "version": stored.version, "home": stored.cls.__module__, "state": state}


class Rebuilder:
    """The inverse of `Flattener`. It makes only storable classes, and calls no constructor."""

    def __init__(self, read_array: Callable[[int], np.ndarray]) -> None:
        self._read_array = read_array
        self._seen: dict[int, Any] = {}

    def rebuild(self, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if "float" in node:
            return float(node["float"])
        if "tuple" in node:
            return tuple(self.rebuild(item) for item in node["tuple"])
        if "same" in node:
            return self._seen[node["same"]]
        self._seen[node["id"]] = part = self._rebuild_part(node)
        return part

    def _rebuild_part(self, node: dict[str, Any]) -> Any:
        if "texts" in node:
            texts = json.loads(self._read_array(node["texts"]).tobytes())
            return texts if node["is_list"] else np.fromiter(texts, dtype=object)
        if "list" in node:
            return [self.rebuild(item) for item in node["list"]]
        if "dict" in node:
            return {self.rebuild(key): self.rebuild(item) for key, item in node["dict"]}
        if "objects" in node:
            items = (self.rebuild(item) for item in node["objects"])
            return np.fromiter(items, dtype=object).reshape(node["shape"])
        if "array" in node:
            return self._read_array(node["array"])
        state = {key: self.rebuild(item) for key, item in node["state"].items()}
        return stored_class(node["class"], node.get("home", "")).restored(state, node.get("version", 1))
