"""centroidal image segment, and centroidal image group"""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from centroidal import progress
from centroidal.cli import options
from centroidal.cli.commands.quantize import Space
from centroidal.cli.display import say, say_json, show_by_cluster, size_columns
from centroidal.cli.terminal import working
from centroidal.targets import SUMMARY_NAME, check_results, drafted, fresh_name, write_summary

image = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Find regions in a picture, or group pictures.")

_MAX_NAMED = 20


@image.command()
def segment(
    picture: Annotated[Path, typer.Argument(metavar="IMAGE", help="A picture, a multi-band TIFF or a .npy array.")],
    *,
    k: Annotated[int, typer.Option("-k", min=1, max=255, metavar="N", help="The number of regions.")] = 6,
    out: options.OutFolder = None,
    position: Annotated[
        float, typer.Option(metavar="WEIGHT", help="How much a pixel's place counts. 1 is as much as its colour.")
    ] = 0.0,
    space: Space = "oklab",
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
    threads: options.Threads = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Part a picture into regions by colour, or a raster by its bands.

    Writes a label map, an overlay and a summary.
    """
    with working(threads):
        from centroidal import images
        from centroidal.images.rasters import label_suffix

        out = out or fresh_name(f"{picture.stem}-regions")
        names = ["labels" + label_suffix(picture), "overlay.png", SUMMARY_NAME]
        check_results(out, names, [picture], force)
        regions = images.segment(
            picture,
            k,
            position=position,
            space=space,
            scale=scale,
            nodata=nodata,
            band_axis=band_axis,
            random_state=seed,
            n_threads=threads,
        )
        progress.report("writing")
        summary = regions.summary
        with drafted(out) as drafts:
            regions.save(drafts / names[0])
            regions.overlay().save(drafts / names[1])
            write_summary(drafts, summary)

    if as_json:
        say_json(summary)
        return
    left_out = f" Without data, and left out: {summary['no_data']:,}." if summary["no_data"] else ""
    say(f"Regions: {summary['k']}. Pixels: {summary['width']:,} x {summary['height']:,}.{left_out}", "")
    means = [[f"{value:.5g}" for value in band] for band in regions.centers.T]
    columns = [*_sizes("pixels", summary), ("shown as", summary["palette"]), *zip(summary["bands"], means, strict=True)]
    show_by_cluster(columns)
    say("", *summary["warnings"], f"Wrote {', '.join(names)} in {out}.")


@image.command()
def group(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The pictures, with those in its subfolders.")],
    *,
    k: Annotated[str, typer.Option("-k", metavar="N|auto", help="The number of groups.")] = "auto",
    out: options.OutFolder = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Group a folder's pictures by colour and texture.

    Writes each file's group, and a contact sheet for each group. No picture is moved or changed.
    """
    with working(threads):
        import polars as pl

        from centroidal import images
        from centroidal.images.grouping import LIST_NAME, SHEET_NAME
        from centroidal.tables.io.writing import write_blocks

        wanted = options.cluster_count(k) or "auto"
        out = out or fresh_name(f"{folder.resolve().name}-groups")
        check_results(out, [LIST_NAME, SUMMARY_NAME], [], force)
        earlier = list(filter(SHEET_NAME.fullmatch, os.listdir(out))) if (out / LIST_NAME).exists() else []
        groups = images.group(folder, wanted, random_state=seed, n_threads=threads)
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

    if as_json:
        say_json(summary)
        return
    say(f"Groups: {summary['k']:,}. Pictures: {summary['pictures']:,}.", "")
    typical = [os.path.basename(file) for file in summary["typical"]]
    show_by_cluster([*_sizes("pictures", summary), ("most typical", typical)])
    if reasons := list(summary["unreadable"].values()):
        say("", f"Files left out: {len(reasons):,}.", *reasons[:_MAX_NAMED])
        if len(reasons) > _MAX_NAMED:
            say(f"{SUMMARY_NAME} names them all.")
    say("", *summary["warnings"], f"Wrote {LIST_NAME}, {SUMMARY_NAME} and a contact sheet for each group in {out}.")


def _sizes(heading: str, summary: dict[str, Any]) -> list[tuple[str, Any]]:
    (_, counts), shares = size_columns(summary["sizes"])
    return [(heading, counts), shares]
