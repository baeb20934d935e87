"""centroidal image segment, and centroidal image group"""

import os
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from centroidal import progress
from centroidal.cli import options
from centroidal.cli.display import say, show_by_cluster, size_columns
from centroidal.cli.running import Result
from centroidal.targets import SUMMARY_NAME, check_results, drafted, fresh_name, write_summary

_MAX_NAMED = 20


def segment(
    picture: Annotated[Path, typer.Argument(metavar="IMAGE", help="A picture, a multi-band TIFF or a .npy array.")],
    *,
    k: Annotated[int, typer.Option("-k", min=1, max=255, metavar="N", help="The number of regions.")] = 6,
    out: options.OutFolder = None,
    position: Annotated[
        float, typer.Option(metavar="WEIGHT", help="How much a pixel's place counts. 1 is as much as its colour.")
    ] = 0.0,
    space: options.Space = "oklab",
    scale: Annotated[
        Literal["standard", "none"], typer.Option(help="Whether bands other than colours are brought to one spread.")
    ] = "standard",
    nodata: Annotated[
        float | None, typer.Option(metavar="VALUE", help="Marks pixels to leave out. Default: a GeoTIFF's own.")
    ] = None,
    band_axis: Annotated[
        int | None, typer.Option(min=0, max=2, metavar="N", help="The axis of an array's bands. Default: the last.")
    ] = None,
    seed: options.Seed = 0,
    run: options.Run,
) -> Result:
    """Part a picture into regions by colour, or a raster by its bands.

    Writes a label map, an overlay and a summary.
    """
    from centroidal import images
    from centroidal.images.rasters import label_suffix

    out = out or fresh_name(f"{picture.stem}-regions")
    names = ["labels" + label_suffix(picture), "overlay.png", SUMMARY_NAME]
    check_results(out, names, [picture], run.force)
    bands: dict[str, Any] = {"space": space, "scale": scale, "nodata": nodata, "band_axis": band_axis}
    regions = images.segment(picture, k, position=position, **bands, random_state=seed, n_threads=run.threads)
    progress.report("writing")
    summary = regions.summary
    with drafted(out) as drafts:
        regions.save(drafts / names[0])
        regions.overlay().save(drafts / names[1])
        write_summary(drafts, summary)
    return Result(summary, partial(_show_regions, centers=regions.centers), [f"Wrote {', '.join(names)} in {out}."])


def _show_regions(summary: dict[str, Any], centers: Any) -> None:
    left_out = f" Without data, and left out: {summary['no_data']:,}." if summary["no_data"] else ""
    say(f"Regions: {summary['k']}. Pixels: {summary['width']:,} x {summary['height']:,}.{left_out}", "")
    means = [[f"{value:.5g}" for value in band] for band in centers.T]
    columns = [("shown as", summary["palette"]), *zip(summary["bands"], means, strict=True)]
    show_by_cluster([*size_columns(summary["sizes"], unit="pixels"), *columns])
    say("", *summary["warnings"])


def group(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The pictures, with those in its subfolders.")],
    *,
    k: Annotated[str, typer.Option("-k", metavar="N|auto", help="The number of groups.")] = "auto",
    out: options.OutFolder = None,
    seed: options.Seed = 0,
    run: options.Run,
) -> Result:
    """Group a folder's pictures by colour and texture.

    Writes each file's group, and a contact sheet for each group. No picture is moved or changed.
    """
    import polars as pl

    from centroidal import images
    from centroidal.images.grouping import LIST_NAME, SHEET_NAME
    from centroidal.tables.io.writing import write_blocks

    wanted = options.cluster_count(k) or "auto"
    out = out or fresh_name(f"{folder.resolve().name}-groups")
    check_results(out, [LIST_NAME, SUMMARY_NAME], [], run.force)
    earlier = list(filter(SHEET_NAME.fullmatch, os.listdir(out))) if (out / LIST_NAME).exists() else []
    groups = images.group(folder, wanted, random_state=seed, n_threads=run.threads)
    summary = groups.summary
    sheets = [f"group-{label}.jpg" for label in range(summary["k"])]
    check_results(out, sheets, [*groups.files, *groups.unreadable], run.force)
    # A name that is not UTF-8 cannot go into the table as it is.
    files = [os.fsencode(file.relative_to(folder)).decode(errors="backslashreplace") for file in groups.files]
    table = pl.DataFrame({"file": files, "cluster": groups.labels, "distance": groups.distances.round(4)})
    with drafted(out, earlier) as drafts:
        write_blocks(drafts / LIST_NAME, [table])
        write_summary(drafts, summary)
        for label, name in enumerate(sheets):
            progress.report("drawing", label, len(sheets))
            groups.sheet(label).save(drafts / name, quality=90)
    last = f"Wrote {LIST_NAME}, {SUMMARY_NAME} and a contact sheet for each group in {out}."
    return Result(summary, _show_groups, [last])


def _show_groups(summary: dict[str, Any]) -> None:
    say(f"Groups: {summary['k']:,}. Pictures: {summary['pictures']:,}.", "")
    typical = [os.path.basename(file) for file in summary["typical"]]
    show_by_cluster([*size_columns(summary["sizes"], unit="pictures"), ("most typical", typical)])
    if reasons := list(summary["unreadable"].values()):
        say("", f"Files left out: {len(reasons):,}.", *reasons[:_MAX_NAMED])
        if len(reasons) > _MAX_NAMED:
            say(f"{SUMMARY_NAME} names them all.")
    say("", *summary["warnings"])
