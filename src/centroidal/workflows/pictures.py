"""From picture files to written results. `options` are those of the function in `images` that does the work."""

import os
from pathlib import Path
from typing import Any

from centroidal import images, progress
from centroidal.images.quantizing import format_of
from centroidal.images.rasters import label_suffix
from centroidal.targets import SUMMARY_NAME, check_results, check_target, drafted, fresh_name, write_summary


def quantize_file(picture: Path, out: Path | None, force: bool, k: int, **options: Any) -> dict[str, Any]:
    out = out or fresh_name(f"{picture.stem}-{k}-colours", ".gif" if picture.suffix.lower() == ".gif" else ".png")
    is_png = format_of(out) == "PNG"
    check_target(out, [picture], force)
    result = images.quantize(picture, k, translucent=is_png, **options)
    progress.report("writing")
    out.parent.mkdir(parents=True, exist_ok=True)
    return result.summary | {"bytes_after": result.save(out), "out": str(out)}


def segment_file(picture: Path, out: Path | None, force: bool, **options: Any) -> tuple[dict[str, Any], str]:
    """The summary, and what was written, in words."""
    out = out or fresh_name(f"{picture.stem}-regions")
    names = ["labels" + label_suffix(picture), "overlay.png", SUMMARY_NAME]
    check_results(out, names, [picture], force)
    regions = images.segment(picture, **options)
    progress.report("writing")
    with drafted(out) as drafts:
        regions.save(drafts / names[0])
        regions.overlay().save(drafts / names[1])
        write_summary(drafts, regions.summary)
    return regions.summary, f"{', '.join(names)} in {out}"


def group_folder(folder: Path, out: Path | None, force: bool, **options: Any) -> tuple[dict[str, Any], str]:
    """As `segment_file`."""
    import polars as pl  # It is slow to import, as is scikit-learn, and the other jobs need neither.

    from centroidal.images.grouping import LIST_NAME, SHEET_NAME
    from centroidal.tables.io.writing import write_blocks

    out = out or fresh_name(f"{folder.resolve().name}-groups")
    check_results(out, [LIST_NAME, SUMMARY_NAME], [], force)
    earlier = list(filter(SHEET_NAME.fullmatch, os.listdir(out))) if (out / LIST_NAME).exists() else []
    groups = images.group(folder, **options)
    summary = groups.summary
    sheets = [f"group-{label}.jpg" for label in range(summary["k"])]
    check_results(out, sheets, [*groups.files, *groups.unreadable], force)
    # A name that is not UTF-8 cannot go into the table as it is.
    files = [os.fsencode(file.relative_to(folder)).decode(errors="backslashreplace") for file in groups.files]
    table = pl.DataFrame({"file": files, "cluster": groups.labels, "distance": groups.distances.round(4)})
    with drafted(out, earlier) as drafts:
        write_blocks(drafts / LIST_NAME, [table])
        write_summary(drafts, summary)
        for label, name in enumerate(sheets):
            progress.report("drawing", label, len(sheets))
            groups.sheet(label).save(drafts / name, quality=90)
    return summary, f"{LIST_NAME}, {SUMMARY_NAME} and a contact sheet for each group in {out}"
