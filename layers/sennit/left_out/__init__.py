"""Makes an import of a part of Strands that Sennit leaves out fail with a message that says what to use."""

import sys
from typing import Any


class _Finder:
    """Python asks it last, so only for what does not exist. That includes `from sennit.hooks import Missing`."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if name.startswith("sennit."):
            from sennit.left_out.advice import refuse_import

            refuse_import(name)


def explain_missing_imports() -> None:
    """From now on, such imports say what to use."""
    sys.meta_path.append(_Finder)
