"""centroidal compile"""

from typing import Any

from centroidal.cli import options
from centroidal.cli.display import say
from centroidal.cli.running import Result


def compile(as_json: options.AsJson = False) -> Result:
    """Compile the usual kernels now, as for a container image.

    They serve this kind of processor. On another kind, kernels are compiled again when first used.
    """
    from centroidal.workflows.warming import warm_cache

    return Result(warm_cache(), _show)


def _show(summary: dict[str, Any]) -> None:
    news = f"Compiled {summary['compiled']} more." if summary["compiled"] else "None was missing."
    say(f"The usual kernels are in {summary['folder']}. {news}")
