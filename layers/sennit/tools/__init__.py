"""The tools that come with Sennit: a calculator, a clock, and reading files. Make your own with `@tool`."""

from typing import TYPE_CHECKING

from sennit.lazy import exports

if TYPE_CHECKING:
    from sennit.tools.arithmetic import calculator
    from sennit.tools.clock import current_time
    from sennit.tools.files import file_tools

__all__ = ["calculator", "current_time", "file_tools"]
__getattr__ = exports(__name__, calculator="arithmetic", current_time="clock", file_tools="files")
