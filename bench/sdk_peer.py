"""A Singer SDK target that validates its records and then discards them: the floor for any target built on the SDK."""

from typing import Any

from singer_sdk import Target
from singer_sdk.sinks import BatchSink


class DiscardingSink(BatchSink):  # type: ignore[misc]
    MAX_SIZE_DEFAULT = 100_000

    def process_batch(self, context: dict[str, Any]) -> None:
        context["records"].clear()


class DiscardingTarget(Target):  # type: ignore[misc]
    name = "target-discard"
    default_sink_class = DiscardingSink


if __name__ == "__main__":
    DiscardingTarget.cli()
