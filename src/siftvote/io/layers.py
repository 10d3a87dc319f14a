"""Several files of the same samples as one table, each read in its own layout."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from siftvote.core.errors import BadOption, SiftvoteError, unknown
from siftvote.core.storable import storable
from siftvote.core.text import count, listing, spelling_key
from siftvote.data.roles import Roles
from siftvote.data.schema import Layer
from siftvote.data.table import Table
from siftvote.io.dataset import Dataset, Reading
from siftvote.io.names import Source

#: Layers by their names, or paths, whose files name them.
Layers = Mapping[str, Source] | Sequence[str | PathLike[str]]
_MAY_BE_SHEET = "If one of the files describes the samples, it is no layer: give it as `labels`."


def named_layers(sources: Layers) -> dict[str, Source]:
    if isinstance(sources, Mapping):
        return {str(name): source for name, source in sources.items()}
    if not all(isinstance(source, str | PathLike) for source in sources):
        raise SiftvoteError("Layers that are data frames need names. Give a dict, such as {'rna': frame}.")
    names = [Path(path).name.partition(".")[0] for path in sources]
    if len(set(names)) < len(names):
        names = [Path(path).name for path in sources]
    if len(set(names)) < len(names):
        raise SiftvoteError(f"The layers are named by their files, and {listing(names)} repeat. Rename one.")
    return dict(zip(names, sources, strict=True))


def _for_layer(options: dict[str, Any], layer: str, layers: Iterable[str]) -> dict[str, Any]:
    """An option may be for one layer: as {"rna": "counts"}, or as "rna=counts,lipids=amounts"."""

    def own(value: Any) -> Any:
        if isinstance(value, Mapping) and value.keys() <= {*layers}:
            return value.get(layer)
        if isinstance(value, list):
            return [one for one in map(own, value) if one is not None] or None
        pairs = [part.partition("=") for part in value.split(",")] if isinstance(value, str) else []
        is_by_layer = pairs and all(sign and name in layers for name, sign, _ in pairs)
        return ",".join(one for name, _, one in pairs if name == layer) or None if is_by_layer else value

    return {name: one for name, value in options.items() if (one := own(value)) is not None}


def _in_layer(name: str, read: Callable[[], Dataset]) -> Dataset:
    try:
        data = read()
    except SiftvoteError as error:
        raise type(error)(f"In the layer {name!r}: {error}") from error
    if np.ndim(data.X) != 2:
        raise SiftvoteError(f"The layer {name!r} is images. Make a table of them with `embedding`.")
    if data.controls is not None or data.frequency is not None:
        raise SiftvoteError("`qc` and `frequency` take one table, and not layers. Leave them out.")
    return data


def _check_shared(parts: dict[str, Dataset], advice: str) -> None:
    keys = {name: set(map(spelling_key, part.ids)) for name, part in parts.items()}
    for name, part in parts.items():
        if len(parts) > 1 and not any(keys[name] & others for other, others in keys.items() if other != name):
            raise SiftvoteError(
                f"The layer {name!r} shares no sample with the others: it has {listing(part.ids, 3)}. "
                f"Layers are different measurements of the same samples. {advice}"
            )


def _said_once(lines: dict[str, list[str]]) -> list[str]:
    """Each layer's lines under its name, after those that hold for all."""
    shared = [line for line in next(iter(lines.values())) if all(line in own for own in lines.values())]
    return shared + [f"{name}: {line}" for name, own in lines.items() for line in own if line not in shared]


def _joined(parts: dict[str, Dataset], reading: "LayersReading") -> Dataset:
    """One row for each sample that is in any layer. The first layer that has a sample describes it."""
    keys = {name: pd.Index(list(map(spelling_key, part.ids))) for name, part in parts.items()}
    for name, own in keys.items():
        if own.has_duplicates:
            raise SiftvoteError(
                f"The layer {name!r} has {listing(parts[name].ids[own.duplicated()], 3)} more than once, so "
                "its samples cannot be matched. Give each its own name, or name another column with `id`."
            )
    every = pd.Index(np.concatenate(list(keys.values())))
    samples, first = every.unique(), np.flatnonzero(~every.duplicated())

    def known(values: list[np.ndarray | None], otherwise: np.ndarray | None = None) -> np.ndarray | None:
        given = [
            pd.Series(one, own) for own, one in zip(keys.values(), values, strict=True) if one is not None
        ]
        if not given:
            return None
        found = pd.concat([*given, *([] if otherwise is None else [pd.Series(otherwise, samples)])])
        found = found[~found.index.duplicated()]
        return found[samples].to_numpy() if len(found) == len(samples) else None

    ids = np.concatenate([part.ids for part in parts.values()])[first]
    # A sample whose layers name no subject or batch must not cost the others theirs.
    otherwise = {"subject": ids, "batch": np.full(len(ids), "(none)", dtype=object)}
    roles = {
        one.name: known([getattr(part.roles, one.name) for part in parts.values()], otherwise.get(one.name))
        for one in fields(Roles)
        if one.name not in ("id", "known")
    }
    has_target = all(part.y is not None for part in parts.values())
    blocks = {name: part.X.set_axis(keys[name]) for name, part in parts.items()}
    columns = [
        blocks[name].drop(columns=own.covariates).add_prefix(f"{name}:").reindex(samples)
        if name in blocks
        else pd.DataFrame(np.nan, samples, reading.columns_of(name))
        for name, own in reading.layers.items()
    ]
    columns.append(pd.concat([block[reading.covariates] for block in blocks.values()]).iloc[first])
    said: dict[str, Any] = {
        kind: _said_once({name: getattr(part, kind) for name, part in parts.items()})
        for kind in ("notes", "warnings")
    }
    said["notes"] += [
        f"The layer {name!r} lacks {count(len(samples) - len(own), 'sample')}, which the others stand for."
        for name, own in keys.items()
        if len(own) < len(samples)
    ]
    return Dataset(
        pd.concat(columns, axis=1).reset_index(drop=True),
        np.concatenate([part.y for part in parts.values()])[first] if has_target else None,
        ids,
        target=next(iter(parts.values())).target,
        checksum=sha256("".join(part.checksum for part in parts.values()).encode()).hexdigest(),
        reading=reading,
        roles=Roles(**roles),
        **said,
    )


@storable
@dataclass(eq=False, kw_only=True)
class LayersReading(Reading):
    """Each layer's own reading. In the joined table a feature is called LAYER:FEATURE."""

    layers: dict[str, Any]

    def columns_of(self, layer: str) -> list[str]:
        own = self.layers[layer]
        return [f"{layer}:{name}" for name in own.features if name not in own.covariates]

    def with_roles(self, table: Table) -> Table:
        names, layer_of = pd.Index(table.schema.names), np.full(table.shape[1], -1, np.int8)
        for number, layer in enumerate(self.layers):
            layer_of[names.isin(self.columns_of(layer))] = number
        layers = tuple(Layer(name, own.values) for name, own in self.layers.items())
        schema = replace(table.schema, layers=layers, layer_of=layer_of)
        return table.with_values(table.values, schema.with_covariates(self.covariates))

    def select(self, features: Iterable[str]) -> Self:
        wanted = set(features)
        kept = {
            name: own.select(
                [one for one in own.features if f"{name}:{one}" in wanted or one in own.covariates]
            )
            for name, own in self.layers.items()
        }
        return replace(
            self, layers={name: own for name, own in kept.items() if wanted & {*self.columns_of(name)}}
        )

    def _layer_of(self, name: str, source: Source, options: dict[str, Any]) -> str:
        """A new file need not be called as its layer is, if it has that layer's columns."""
        for layer, own in () if name in self.layers else self.layers.items():
            try:
                own.read_new(source, **_for_layer(options, layer, self.layers))
            except SiftvoteError:
                continue
            return layer
        if name not in self.layers:
            raise SiftvoteError(
                f"{name!r} has the columns of no layer. {unknown('layer', name, self.layers)}"
            )
        return name

    def read_new(self, sources: Any, *, labelled: bool = False, **file_options: Any) -> Dataset:
        is_one = not isinstance(sources, Mapping | list | tuple)
        given = {"the table": sources} if is_one else named_layers(sources)
        parts: dict[str, Dataset] = {}
        for name, source in given.items():
            if (layer := self._layer_of(name, source, file_options)) in parts:
                raise SiftvoteError(f"Two files are of the layer {layer!r}. Give one file for each layer.")
            roles = {role: getattr(self, role) for role in ("target", "groups", "batch", "weights")}
            own, options = replace(self.layers[layer], **roles), _for_layer(file_options, layer, self.layers)
            parts[layer] = _in_layer(layer, partial(own.read_new, source, labelled=labelled, **options))
        _check_shared(parts, "If the files name them differently, give a sample sheet with `labels`.")
        return _joined(parts, self)

    def annotate(self, table: pd.DataFrame) -> pd.DataFrame:
        key = next((name for name in ("feature", "column") if name in table.columns), None)
        if key is None or not len(table):
            return table
        layer, _, feature = table[key].astype(str).str.partition(":").to_numpy().T
        own = [
            self.layers.get(name, Reading()).annotate(table.assign(**{key: feature})[layer == name])
            for name in pd.unique(layer)
        ]
        about = pd.concat(own).loc[table.index].assign(**{key: table[key]})
        return about.assign(layer=np.where(pd.Index(layer).isin(self.layers), layer, ""))


def read_layers(sources: Layers, read: Callable[..., Dataset], options: dict[str, Any]) -> Dataset:
    """Without a sample sheet, the first file serves as one for those that lack the target."""
    if not (named := named_layers(sources)):
        raise SiftvoteError("No data were given. Give a file or a data frame for each layer.")
    parts: dict[str, Dataset] = {}
    for name, source in named.items():
        own = _for_layer(options, name, named)
        try:
            parts[name] = _in_layer(name, partial(read, source, **own))
        except BadOption as error:
            if "labels" in own or len(named) == 1:
                raise
            if not parts:
                raise BadOption(f"{error} {_MAY_BE_SHEET}") from error
            parts[name] = _in_layer(name, partial(read, source, **own, labels=next(iter(named.values()))))
    for name, part in parts.items():
        if part.reading.id is None and len(parts) > 1:
            raise SiftvoteError(
                f"The layer {name!r} does not name its samples. Say which column does, with `id`."
            )
    _check_shared(
        parts, "Put further samples in one table." + f" {_MAY_BE_SHEET}" * ("labels" not in options)
    )
    first = next(
        (one for one in parts.values() if one.groups is not None), next(iter(parts.values()))
    ).reading
    shared: dict[str, Any] = {one.name: getattr(first, one.name) for one in fields(Reading)}
    shared["values"] = None
    reading = LayersReading(**shared, layers={name: part.reading for name, part in parts.items()})
    data = _joined(parts, reading)
    unlabelled = {name: part.unlabelled for name, part in parts.items() if part.unlabelled is not None}
    return replace(data, unlabelled=_joined(unlabelled, reading) if unlabelled else None)
