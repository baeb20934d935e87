"""The bodies of earlier format versions, rewritten as the current one."""

from typing import Any


def migrated(kind: str, version: int, body: dict[str, Any]) -> dict[str, Any]:
    if version == 1 and kind == "segmentation":
        _segmentation_from_version_1(body)
    return body


def _segmentation_from_version_1(body: dict[str, Any]) -> None:
    """Each column is told to read its cells as that version did, so that its rows keep their clusters."""
    for feature in body["preparation"]["features"]:
        if feature["encoding"] == "category":
            feature["n_rare"] = len(feature.pop("rare"))  # A digest gives its value away to a guess.
        else:
            body["baselines"][feature["name"]]["spelling"] |= {"placeholders": [], "dash": "missing", "last_year": 2039}
    body["has_given_day"] = body["summary"]["options"]["as_of"] not in (None, "latest")
