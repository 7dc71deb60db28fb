"""Failures that a person can act on."""


class OperatorError(Exception):
    """Shown without a traceback. The message says what is wrong and what to do."""


class Unavailable(OperatorError):
    """Kafka or Redis does not answer. The same call may succeed later."""
