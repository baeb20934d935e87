"""What a user can say about a table's columns, to override what the preparation would decide."""

import math
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from numbers import Real
from typing import Any, Self

from centroidal.arguments import one_of
from centroidal.errors import InputError
from centroidal.wording import option, quoted

Names = Sequence[str] | str

TRANSFORMS = ("auto", "log", "linear", "standard", "none", "shared", "shape", "all")


@dataclass(frozen=True)
class ColumnOptions:
    """The arguments of `segment` that concern columns."""

    columns: Names | None = None
    ignore: Names = ()
    describe: Names = ()
    weight: str | None = None
    truth: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    transforms: Mapping[str, str] = field(default_factory=dict)
    importance: Mapping[str, float] = field(default_factory=dict)
    scale: str = "auto"
    gaps: str = "auto"
    as_of: date | str | None = None
    label: str | None = None
    order: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    period: Mapping[str, float] = field(default_factory=dict)
    unasked: Sequence[str] = ()  # those of `describe` that are there by default, and not by the user's word

    def __post_init__(self) -> None:
        one_of(option("scale"), self.scale, ("auto", "standard", "none", "shared", "shape"))
        one_of(option("gaps"), self.gaps, ("auto", "mean", "ignore"))
        for name, transform in self.transforms.items():
            one_of(f"{option('transforms')} for {quoted(name)}", transform, TRANSFORMS)
        for name, factor in self.importance.items():
            if not isinstance(factor, Real) or not math.isfinite(factor) or not 1e-3 <= float(factor) <= 1e3:
                raise InputError(
                    f"{option('importance')} for {quoted(name)} must be from 0.001 to 1000, not {factor!r}."
                )
        for name, levels in self.order.items():
            if (
                isinstance(levels, str | Set)
                or not isinstance(levels, Collection)
                or not 1 < len(levels) == len({*map(str, levels)})
            ):
                raise InputError(f"{option('order')} for {quoted(name)} must list two or more levels, each once.")
        for name, period in self.period.items():
            if not isinstance(period, Real) or not 0 < float(period) < math.inf:
                raise InputError(f"{option('period')} for {quoted(name)} must be a number above 0, not {period!r}.")

    def spelled_as(self, names: Sequence[str]) -> Self:
        """The options with each column called by the table's own name for it, and put to one use only."""
        from centroidal.tables.cells.names import find_name  # It loads Polars, which a bare fit can do without.

        def found(wanted: Names | None) -> list[str]:
            wanted = [wanted] if isinstance(wanted, str) else wanted or ()
            return [find_name(str(name), names) for name in wanted]

        def keyed(settings: Mapping[str, Any]) -> dict[str, Any]:
            return dict(zip(found(list(settings)), settings.values(), strict=True))

        uses = {use: found(getattr(self, use)) for use in ("columns", "ignore", "describe", "weight", "truth")}
        taken: dict[str, str] = {}
        for use, wanted in uses.items():
            for name in wanted:
                if (other := taken.setdefault(name, use)) != use:
                    raise InputError(
                        f"Column {quoted(name)} is named in {option(other)}, so it cannot be in {option(use)} too."
                    )
        order = {name: [*map(str, levels)] for name, levels in keyed(self.order).items()}
        period = {name: float(length) for name, length in keyed(self.period).items()}
        roles = dict.fromkeys(order, "ordered") | dict.fromkeys(period, "cycle") | keyed(self.roles)
        return replace(
            self,
            columns=None if self.columns is None else uses["columns"],
            ignore=uses["ignore"],
            describe=uses["describe"],
            weight=next(iter(uses["weight"]), None),
            truth=next(iter(uses["truth"]), None),
            label=next(iter(found(self.label)), None),
            roles=roles,
            order=order,
            period=period,
            transforms=keyed(self.transforms),
            importance={name: float(factor) for name, factor in keyed(self.importance).items()},
        )

    def asks_for(self, name: str) -> bool:
        """Whether the user has said something that only makes sense if this column is used."""
        named = (self.columns or (), self.describe, self.roles, self.transforms, self.importance)
        return any(name in names for names in named)

    def to_saved(self) -> dict[str, Any]:
        saved = asdict(self) | {"as_of": self.as_of and str(self.as_of)}
        return {key: value for key, value in saved.items() if value or key != "unasked"}
