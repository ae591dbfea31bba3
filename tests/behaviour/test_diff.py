"""The digests of a diff are kept at the destination."""


def test_a_daily_copy_becomes_a_history(dest, write):
    options = ("--capture", "diff", "--key", "sku", "--mode", "history")
    dest.load(write("stock.csv", "sku,count\na,1\nb,2\nc,3\n"), *options)
    changed = dest.load(write("stock.csv", "sku,count\na,1\nb,20\n"), *options)
    assert changed.counts == {"read": 3, "updated": 1, "deleted": 1, "skipped": 1}
    version = dest.version("stock")
    assert dest.load(write("stock.csv", "sku,count\nb,20\na,1\n"), *options).counts == {"read": 2, "skipped": 2}
    assert dest.version("stock") == version
    assert dest.rows("stock", "sku", "count", "_is_current") == [
        ("a", 1, True),
        ("b", 2, False),
        ("b", 20, True),
        ("c", 3, False),
    ]
