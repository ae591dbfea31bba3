"""The two ways to fail: a refused HTTP request, and a statement that ends in state FAILED."""


class ApiError(Exception):
    """Answered with a non-200 status and the standard JSON error body."""

    def __init__(self, status: int, error_code: str | int, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.error_code = error_code
        self.reason = reason


class SqlError(Exception):
    """Reported inside an HTTP 200 reply."""

    def __init__(self, message: str, sql_state: str | None) -> None:
        super().__init__(message)
        self.sql_state = sql_state


def invalid_parameter(message: str) -> ApiError:
    return ApiError(400, "INVALID_PARAMETER_VALUE", message)


def sql_error(error_class: str, sql_state: str, detail: str) -> SqlError:
    return SqlError(f"[{error_class}] {detail} SQLSTATE: {sql_state}", sql_state)


def syntax_error(detail: str) -> SqlError:
    return SqlError(f"\n[PARSE_SYNTAX_ERROR] {detail} SQLSTATE: 42601", "42601")


def not_emulated(feature: str) -> SqlError:
    """For SQL that a real warehouse accepts, so that a gap here is never mistaken for a client's bug."""
    return sql_error("STANDIN_NOT_EMULATED", "0A000", f"The stand-in warehouse does not emulate {feature}.")
