"""The table of layers, as `bin/test` prints it."""

import io
from typing import Any

_COLUMNS = {
    "layer": "{name}",
    "operator": "{operator}",
    "cycles": "{cycles:,}",
    "share": "{share:.1%}",
    "DRAM bytes": "{dram_bytes:,}",
    "utilisation": "{utilisation:.1%}",
    "limited by": "{limit}",
}


def layer_lines(layers: list[dict[str, Any]]) -> list[str]:
    if not layers:
        return []
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(k, justify="right" if ":" in v else "left") for k, v in _COLUMNS.items()]
    table, text = Table(*columns, box=None, pad_edge=False), io.StringIO()
    for layer in layers:
        cells = (form.format(**layer) for form in _COLUMNS.values())
        table.add_row(*(Text(cell if cell.isprintable() else ascii(cell)) for cell in cells))
    Console(file=text, width=1000, color_system=None).print(table)
    return [line.rstrip() for line in text.getvalue().splitlines()]
