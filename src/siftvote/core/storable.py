"""The classes that a model file may name: each has a tag, a version and declared state."""

import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from inspect import Parameter, get_annotations, signature
from typing import Any, TypeVar, overload

from siftvote.core.errors import SiftvoteError

T = TypeVar("T", bound=type)
PACKAGE = "siftvote"


@dataclass
class StoredClass:
    cls: type
    tag: str
    version: int

    @cached_property
    def _parameters(self) -> dict[str, Parameter]:
        return dict(signature(self.cls).parameters)

    @cached_property
    def declared(self) -> frozenset[str]:
        """The constructor's parameters, and the attributes that the class and its bases annotate."""
        return frozenset(self._parameters).union(*map(get_annotations, self.cls.__mro__))

    def state_of(self, instance: object) -> dict[str, Any]:
        for name in vars(instance).keys() - self.declared:
            if not name.startswith("_") and not isinstance(getattr(self.cls, name, None), cached_property):
                raise SiftvoteError(
                    f"{self.cls.__name__} cannot be saved with its attribute {name!r}. "
                    f"Declare it in the class, as in `{name}: float`."
                )
        return {name: value for name, value in vars(instance).items() if name in self.declared}

    def restored(self, state: dict[str, Any], version: int) -> object:
        """An instance, made without calling the constructor. A newer parameter gets its default."""
        if version > self.version:
            raise SiftvoteError(f"This model's {self.tag} is from a newer siftvote. Upgrade to open it.")
        if version < self.version:
            state = self.cls.upgrade_state(state, version)  # type: ignore[attr-defined]
        defaults = {name: one.default for name, one in self._parameters.items()}
        instance: object = object.__new__(self.cls)
        vars(instance).update({name: one for name, one in defaults.items() if one is not Parameter.empty})
        vars(instance).update(state)
        return instance


_BY_TAG: dict[str, StoredClass] = {}
_BY_CLASS: dict[type, StoredClass] = {}


@overload
def storable(cls: T, /) -> T: ...
@overload
def storable(*, tag: str | None = None, version: int = 1) -> Callable[[T], T]: ...
def storable(cls: T | None = None, /, *, tag: str | None = None, version: int = 1) -> T | Callable[[T], T]:
    """Let a class's instances be saved in a model file.

    What is saved is the declared state: the constructor's parameters and the annotated attributes. A new
    parameter, or a new attribute with a default in the class, needs nothing more. For any other change,
    raise `version` and write `upgrade_state(cls, state, version) -> state` as a class method.

    Parameters
    ----------
    cls : type
        The class, when the decorator is used bare.
    tag : str, optional
        The class's name in files, which must never change. By default it is the class's name, after its
        module's if the class is not siftvote's.
    version : int, default=1
        The version of the declared state.

    Examples
    --------
    >>> @storable
    ... class Limit:
    ...     def __init__(self, most=3):
    ...         self.most = most
    """

    def register(cls: T) -> T:
        is_ours = cls.__module__.partition(".")[0] == PACKAGE
        name = tag or (cls.__name__ if is_ours else f"{cls.__module__}.{cls.__qualname__}")
        if name in _BY_TAG and _BY_TAG[name].cls.__module__ != cls.__module__:
            raise TypeError(f"The tag {name!r} is taken. Give {cls.__name__} another.")
        _BY_TAG[name] = _BY_CLASS[cls] = StoredClass(cls, name, version)
        return cls

    return register if cls is None else register(cls)


def stored_class_of(instance: object) -> StoredClass:
    if type(instance) not in _BY_CLASS:
        raise SiftvoteError(
            f"A {type(instance).__name__} cannot be saved as plain arrays. Use siftvote's own estimators, "
            "text or numbers as labels, and a whole number as the seed."
        )
    return _BY_CLASS[type(instance)]


def own_modules(package: str = PACKAGE) -> Iterator[str]:
    """The names of siftvote's modules, found without importing them."""
    for found in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
        if found.ispkg:
            yield from own_modules(found.name)
        elif not found.name.endswith("__main__"):
            yield found.name


def stored_class(tag: str, home: str = "") -> StoredClass:
    """The class of a tag. Only siftvote's own modules are ever imported to find it, `home` first."""
    if tag not in _BY_TAG and "." in tag:
        raise SiftvoteError(f"This model holds a {tag}. Import that class in Python, then load the model.")
    if tag not in _BY_TAG:
        for module in sorted(own_modules(), key=lambda name: name != home):
            import_module(module)
            if tag in _BY_TAG:
                break
    return _BY_TAG[tag]
