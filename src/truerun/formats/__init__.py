"""Reading recorded runs in any known format, and writing truerun's own."""

from truerun.formats.inventory import Inventory
from truerun.formats.native import write
from truerun.formats.options import ReadOptions
from truerun.formats.reading import Runs, read
from truerun.formats.source import Format, Source

__all__ = ["Format", "Inventory", "ReadOptions", "Runs", "Source", "read", "write"]
