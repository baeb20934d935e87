"""centroidal quantize"""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from centroidal.cli import options
from centroidal.cli.display import say
from centroidal.cli.running import Result

_MAX_SHOWN = 32
_IN_A_LINE = 4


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
    return Result(quantize_file(picture, out, run.force, k, **looks, random_state=seed, n_threads=run.threads), _show)


def _show(summary: dict[str, Any]) -> None:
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
