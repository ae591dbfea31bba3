"""Named loads into the table `t`, and `lakeload replay` on it."""

from harness.feeding import feed_csv


def feed(dest, load_id, rows, *flags, header="id,v", **options):
    """Loads CSV rows, given with spaces between them."""
    return feed_csv(dest, "\n".join([header, *rows.split(), ""]), "--load-id", load_id, *flags, **options)


def replay_arguments(dest, start, *flags, skip=()):
    skips = [part for load_id in skip for part in ("--skip", load_id)]
    return "replay", dest.name("t"), "--from", start, *skips, "--json", *flags


def replay(dest, start, *flags, skip=(), **options):
    return dest.run(*replay_arguments(dest, start, *flags, skip=skip), **options).balanced()


def refusal(dest, start, *flags, code=1, **options):
    """The error of a replay, which must leave the table's version as it was."""
    version = dest.version("t")
    (load,) = replay(dest, start, *flags, code=code, **options).loads
    assert dest.version("t") == version
    return load["error"]
