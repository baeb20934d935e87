"""The options for a file that may not fit in memory."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Option

if TYPE_CHECKING:
    from centroidal.workflows.table.resources import Resources

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A running Dask cluster, whose workers see this machine's paths.")
]
Resume = Annotated[bool, Option("--resume", help="Go on from the checkpoint of a streamed fit that was cut short.")]


class Streaming(NamedTuple):
    memory: Annotated[
        str | None,
        Option(metavar="SIZE", help="Such as 1GB. A larger file is streamed. Default: half of what is free."),
    ] = None
    scratch: Annotated[
        Path | None, Option(metavar="DIR", help="Folder for a streamed file's working copy. Default: by the results.")
    ] = None

    def resources(self, threads: int | None, out: Path, scheduler: str | None = None) -> "Resources":
        from centroidal.workflows.table.resources import Resources

        return Resources.of(self.memory, threads, self.scratch, scheduler, out)
