"""TF Serving's model configs. A server reads its own every second, so a change here reaches it."""

from collections.abc import Collection, Sequence

from zoo import storage
from zoo.registry import lookup

FOLDER = ".serving"
LABEL = "current"  # marks the version that a bare name means


def publish(base: str, names: Sequence[str]) -> str:
    """Keep a config from now on, and return its file's name.

    Args:
        base: the registry's path as the server sees it.
        names: the models to serve. With none, it is all that there are and will be.
    """
    wish = {"base": base, "names": sorted(set(names))}
    stem = f"models-{storage.fingerprint(wish)[:8]}"
    storage.write_json(lookup.root() / FOLDER / f"{stem}.json", wish)
    refresh()
    return f"{stem}.config"


def refresh(leaving: Collection[lookup.Version] = ()) -> None:
    """A label moves off the versions that are `leaving`, so that it never marks one that is gone."""
    folder = lookup.root() / FOLDER
    if not folder.is_dir():
        return
    with storage.exclusive(folder / "configs"):
        for name in [entry.name for entry in folder.iterdir()]:
            if name.startswith("models-") and name.endswith(".json"):
                with storage.whole(folder / name.replace(".json", ".config")) as draft:
                    draft.write_text(_config(leaving, **storage.read_json(folder / name)), encoding="ascii")


def _config(leaving: Collection[lookup.Version], base: str, names: Sequence[str]) -> str:
    """Every version is loaded: a server refuses a whole config that moves a label to one that is not."""
    models = [
        f"""  config {{
    name: {_quoted(name)}
    base_path: {_quoted(f"{base}/{name}")}
    model_platform: "tensorflow"
    model_version_policy {{ all {{}} }}
    version_labels {{ key: "{LABEL}" value: {lookup.promoted(name) or known[-1].number} }}
  }}
"""
        for name in names or lookup.names()
        if (known := [each for each in lookup.versions(name) if each not in leaving])
    ]
    return f"model_config_list {{\n{''.join(models)}}}\n"


def _quoted(text: str) -> str:
    from google.protobuf import text_encoding

    return f'"{text_encoding.CEscape(text.encode(errors="surrogateescape"), as_utf8=False)}"'
