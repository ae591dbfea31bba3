"""PostgreSQL's ODBC driver, which stands for the others."""

from harness.servers import installed


def driver():
    return installed("LAKELOAD_ODBC") / "lib/psqlodbcw.so"


def settings(database):
    """Those that name the database and the user, as a connection string and odbc.ini both spell them."""
    login = {"Username": database.user, "Password": database.password}
    return {"Servername": database.host, "Port": database.port, "Database": database.name, **login}


def odbc_url(database, **changes):
    chosen = {"Driver": driver()} | settings(database) | {"pqopt": "gssencmode=disable"} | changes
    # This driver takes braces only around these.
    chosen |= {name: "{" + chosen[name].replace("}", "}}") + "}" for name in ("Password", "pqopt")}
    return "odbc:" + ";".join(f"{name}={value}" for name, value in chosen.items())


def ini(section, values):
    return f"[{section}]\n" + "".join(f"{name} = {value}\n" for name, value in values.items())
