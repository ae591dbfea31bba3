"""Reads files in volumes, for read_files and COPY INTO."""

import glob
import re
from pathlib import Path

from pyspark.sql import DataFrame, functions

from warehouse.errors import not_emulated, sql_error
from warehouse.sql.context import Context
from warehouse.sql.tokens import Cursor, Token

_FORMATS = ("parquet", "csv", "json", "text", "orc")
_GLOB_CHARACTER = re.compile(r"[\\*?\[\]{}]")
_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")


def find_files(context: Context, pattern: Path) -> list[Path] | None:
    """The data files at or below whatever `pattern` matches, or None if it matches nothing at all."""
    root = context.unity.data_dir
    matches = [
        root / match
        for alternative in _expand_braces(str(pattern.relative_to(root)))
        for match in glob.glob(alternative.replace("[^", "[!"), root_dir=root)
    ]
    if not matches:
        return None
    # A folder that is asked for is read whatever its name; only what lies below it can be hidden.
    entries = [entry for match in matches for entry in (match.iterdir() if match.is_dir() else [match])]
    return sorted({file for entry in entries for file in _data_files(entry)})


def read(
    context: Context, base: Path, files: list[Path], file_format: str, options: dict[str, str], with_metadata: bool
) -> DataFrame:
    """Reads exactly `files`. Folders named key=value between `base` and the files become columns."""
    if file_format.lower() not in _FORMATS:
        raise not_emulated(f"the file format {file_format}")
    reader = context.session.read.format(file_format).options(**options)
    if "schema" in options:
        reader = reader.schema(options["schema"])
    if base.is_dir() and all("=" in folder for file in files for folder in file.relative_to(base).parts[:-1]):
        reader = reader.option("basePath", str(base))
    frame = reader.load([_GLOB_CHARACTER.sub(r"\\\g<0>", str(file)) for file in files])
    if not with_metadata:
        return frame
    # A view hides Spark's _metadata column, so a statement that names it gets an ordinary column instead.
    path = functions.regexp_replace("_metadata.file_path", "^.*?/Volumes/", "dbfs:/Volumes/")
    return frame.select("*", functions.col("_metadata").withField("file_path", path).alias("_metadata"))


def mentions_metadata(tokens: list[Token]) -> bool:
    return any(token.is_name and token.name.lower() == "_metadata" for token in tokens)


def read_files(context: Context, arguments: Cursor, with_metadata: bool) -> DataFrame:
    """The table function read_files('path', option => value, ...)."""
    path = arguments.string()
    options = {}
    while arguments.accept(","):
        name = arguments.identifier().lower()
        arguments.expect("=>")
        options[name] = arguments.option_value()
    arguments.expect_end()
    if "schemahints" in options:
        raise not_emulated("schemaHints")

    base = context.readable_path(path)
    files = find_files(context, base)
    if files is None:
        raise sql_error("CF_PATH_DOES_NOT_EXIST_FOR_READ_FILES", "42K03", f"The path {path} does not exist.")
    if files:
        file_format = options.pop("format", files[0].suffix[1:])
        defaults = {"mergeschema": "true", "header": "true", "inferschema": "true"}
        frame = read(context, base, files, file_format, defaults | options, with_metadata)
    elif "schema" in options:
        frame = read(context, base, [], "parquet", options, with_metadata)
    else:
        raise sql_error("CF_EMPTY_DIR_FOR_SCHEMA_INFERENCE", "42000", f"No files in {path} to infer a schema from.")
    if options.get("schemaevolutionmode", "").lower() == "none":
        return frame
    return frame.withColumn("_rescued_data", functions.lit(None).cast("string"))


def _data_files(path: Path) -> list[Path]:
    if path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name):
        return []
    return [file for child in path.iterdir() for file in _data_files(child)] if path.is_dir() else [path]


def _expand_braces(pattern: str) -> list[str]:
    group = _ALTERNATIVES.search(pattern)
    if not group:
        return [pattern]
    before, after = pattern[: group.start()], pattern[group.end() :]
    return [each for choice in group.group(1).split(",") for each in _expand_braces(before + choice + after)]
