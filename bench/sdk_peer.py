"""A Singer SDK target that validates its records and then discards them: the floor for any target built on the SDK.

It ends by printing how many records its sink got, and the seconds since that sink was set up. So Python's start, the
imports, and the reading of the settings and the schema are not counted against it.
"""

import time
from typing import Any

from singer_sdk import Target
from singer_sdk.sinks import BatchSink


class DiscardingSink(BatchSink):  # type: ignore[misc]
    MAX_SIZE_DEFAULT = 100_000
    began = 0.0
    discarded = 0

    def setup(self) -> None:
        DiscardingSink.began = time.perf_counter()

    def process_batch(self, context: dict[str, Any]) -> None:
        DiscardingSink.discarded += len(context["records"])
        context["records"].clear()


class DiscardingTarget(Target):  # type: ignore[misc]
    name = "target-discard"
    default_sink_class = DiscardingSink


if __name__ == "__main__":
    DiscardingTarget.cli(standalone_mode=False)
    print(DiscardingSink.discarded, time.perf_counter() - DiscardingSink.began)
