"""siftvote inspect"""

from siftvote.cli import terminal
from siftvote.cli.options.reading import DataOptions, FileOptions
from siftvote.cli.options.run import AsJson, DataPath


def inspect(data: DataPath, as_json: AsJson = False, *, file: FileOptions, options: DataOptions) -> None:
    """Show how a file or folder is understood."""
    from siftvote.cli.reading import data_summary, is_images, read
    from siftvote.core.text import listing

    dataset = read(data, file, options)
    summary = data_summary(dataset)
    lines = [f"{summary['n_samples']:,} samples and {summary['n_features']:,} features."]
    if not is_images(dataset):
        reading = dataset.reading
        ordinal, dates = set(reading["ordinal"]), set(reading["dates"])
        kinds: dict[str, list[str]] = {"numeric": [], "nominal": [], "ordinal": [], "date": []}
        for name in reading["features"]:
            other = "date" if name in dates else "nominal" if name in reading["categories"] else "numeric"
            kinds["ordinal" if name in ordinal else other].append(name)
        summary |= {
            "id": reading["id"],
            "columns": kinds,
            "n_missing": int(dataset.X.isna().to_numpy().sum()),
        }
        lines += [f"{len(names):,} {kind}: {listing(names, 8)}." for kind, names in kinds.items() if names]
        lines.append(f"{summary['n_missing']:,} missing values.")
    if counts := summary["class_counts"]:
        shown = ", ".join(f"{label} {count:,}" for label, count in list(counts.items())[:50])
        lines.append(f"{len(counts):,} classes in {dataset.target!r}: {shown}.")
    elif dataset.y is None:
        lines.append("No class column was named. Give it with --target.")
    if summary["n_groups"]:
        lines.append(f"{summary['n_groups']:,} subjects.")
    lines += dataset.notes + [f"Warning: {warning}" for warning in dataset.warnings]
    terminal.show(terminal.as_json(summary) if as_json else "\n".join(lines))
