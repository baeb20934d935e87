"""centroidal quantize, centroidal image segment, and centroidal image group"""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from centroidal.cli import options
from centroidal.cli.display import say, show_by_cluster, size_columns
from centroidal.cli.running import Result
from centroidal.targets import SUMMARY_NAME

_MAX_SHOWN = 32
_IN_A_LINE = 4
_MAX_NAMED = 20


def quantize(
    picture: Annotated[Path, typer.Argument(metavar="IMAGE", help="PNG, JPEG, GIF, WebP, AVIF, TIFF or BMP.")],
    *,
    k: Annotated[int, typer.Option("-k", min=1, max=256, metavar="N", help="The most colours.")] = 256,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="OUT.png", help="A .png or .gif file. Default: a fresh name.")
    ] = None,
    space: options.Space = "rgb",
    dither: Annotated[bool, typer.Option("--dither", help="Hide bands in smooth shades with fine grain.")] = False,
    vivid: Annotated[bool, typer.Option("--vivid", help="Keep the colours of small vivid objects.")] = False,
    effort: Annotated[
        Literal["quick", "auto", "thorough"], typer.Option(help="How long to search for a better palette.")
    ] = "quick",
    seed: options.Seed = 0,
    run: options.Run,
) -> Result:
    """Reduce a picture to few colours, as a palette PNG or GIF."""
    from centroidal.workflows.pictures import quantize_file

    looks: dict[str, Any] = {"space": space, "dither": dither, "vivid": vivid, "effort": effort}
    return Result(
        quantize_file(picture, out, run.force, k, **looks, random_state=seed, n_threads=run.threads), _show_palette
    )


def _show_palette(summary: dict[str, Any]) -> None:
    frames = f" in {summary['frames']:,} frames" if summary["frames"] > 1 else ""
    say(f"Colours: {summary['colors_before']:,} before, {summary['k']} after.")
    say(f"Pixels: {summary['width']:,} x {summary['height']:,}{frames}.", "")
    total = sum(summary["sizes"])
    cells = [f"{code:9} {size / total:6.1%}" for code, size in zip(summary["palette"], summary["sizes"], strict=True)]
    say(*("    ".join(cells[at : at + _IN_A_LINE]) for at in range(0, min(len(cells), _MAX_SHOWN), _IN_A_LINE)))
    if len(cells) > _MAX_SHOWN:
        say(f"These are the {_MAX_SHOWN} most used. The JSON summary has all.")
    psnr = f"PSNR {summary['psnr']:.1f} dB" if summary["psnr"] is not None else "no pixel changed"
    say("", f"Mean squared error: {summary['error']:,.2f} ({psnr}).")
    before, after = summary["bytes_before"], summary["bytes_after"]
    say(f"Bytes: {before:,} before, {after:,} after ({after / before:.0%}).", *summary["warnings"])
    say(f"Wrote {summary['out']}.")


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
    from centroidal.workflows.pictures import segment_file

    bands: dict[str, Any] = {
        "position": position,
        "space": space,
        "scale": scale,
        "nodata": nodata,
        "band_axis": band_axis,
    }
    summary, written = segment_file(picture, out, run.force, k=k, **bands, random_state=seed, n_threads=run.threads)
    return Result(summary, _show_regions, [f"Wrote {written}."])


def _show_regions(summary: dict[str, Any]) -> None:
    left_out = f" Without data, and left out: {summary['no_data']:,}." if summary["no_data"] else ""
    say(f"Regions: {summary['k']}. Pixels: {summary['width']:,} x {summary['height']:,}.{left_out}", "")
    means = [[f"{value:.5g}" for value in band] for band in zip(*summary["centers"], strict=True)]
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
    from centroidal.workflows.pictures import group_folder

    wanted = options.cluster_count(k) or "auto"
    summary, written = group_folder(folder, out, run.force, k=wanted, random_state=seed, n_threads=run.threads)
    return Result(summary, _show_groups, [f"Wrote {written}."])


def _show_groups(summary: dict[str, Any]) -> None:
    say(f"Groups: {summary['k']:,}. Pictures: {summary['pictures']:,}.", "")
    typical = [os.path.basename(file) for file in summary["typical"]]
    show_by_cluster([*size_columns(summary["sizes"], unit="pictures"), ("most typical", typical)])
    if reasons := list(summary["unreadable"].values()):
        say("", f"Files left out: {len(reasons):,}.", *reasons[:_MAX_NAMED])
        if len(reasons) > _MAX_NAMED:
            say(f"{SUMMARY_NAME} names them all.")
    say("", *summary["warnings"])
