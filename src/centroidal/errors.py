"""What the library raises and warns about. Every message names the cause and the remedy."""


class InputError(ValueError):
    """Data, an option or a file that cannot be used as it is."""


class InputTypeError(InputError, TypeError):
    """Input of a kind that cannot be read as numbers at all."""


class FewerClustersWarning(UserWarning):
    """The data has fewer distinct rows than the clusters asked for."""
