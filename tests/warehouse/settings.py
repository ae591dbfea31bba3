"""The knobs that a test can turn while the warehouse runs."""

from dataclasses import asdict, dataclass
from typing import Any

from warehouse.errors import invalid_parameter

WAREHOUSE_ID = "5741d1a000000001"
WORKSPACE_ID = "1000000000000001"


@dataclass
class Settings:
    token_lifetime_seconds: int = 3600
    chunk_rows: int = 10_000
    page_size: int = 1000  # The most entries in one page of a directory listing or of the query history.
    auto_stop_mins: int = 10
    stopped: bool = False  # The next statement starts the warehouse again.

    def update(self, changes: dict[str, Any]) -> None:
        current = asdict(self)
        for name, value in changes.items():
            least = 1 if name in ("chunk_rows", "page_size") else 0
            if name not in current or type(value) is not type(current[name]) or value < least:
                raise invalid_parameter(f"Cannot set {name} to {value!r}; the settings are {current}.")
        vars(self).update(changes)

    def reset(self) -> None:
        self.update(asdict(Settings()))
