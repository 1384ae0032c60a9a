"""Loading a saved model of either kind."""

import os

from scoregain.deploy import blend, rule
from scoregain.deploy.document import read_document
from scoregain.errors import InputError


def load(path: str | os.PathLike[str]) -> blend.Blend | rule.Rule:
    """Read a blend or a rule that `save` wrote. The file is JSON: no code is run from it.

    Raises:
        InputError: The file is missing, damaged, or from a newer scoregain.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"`path` is of type {type(path).__name__}. Name the saved file.")
    path = os.path.expanduser(path)
    kind = read_document(path).kind
    if kind not in (blend.KIND, rule.KIND):
        raise InputError(
            f"{path!r} holds a {kind!r}, not a blend or a rule. Save it again or, if it is from a "
            "newer scoregain, upgrade."
        )
    return blend.Blend.load(path) if kind == blend.KIND else rule.Rule.load(path)
