"""Why a file gives no analysis, or an encoder cannot be used."""

import re

ROOTS_SETTING = "NEXTREEL_MEDIA_ROOTS"
STORAGE_DOWN = "its storage is unavailable"
# Version 0.1.0 stored its own exceptions and crashes as a file's errors. No error is worded so any more,
# so each of these videos is analysed once more, and a file that is really bad then gets a lasting reason.
_MAY_BE_OUR_FAULT = re.compile("it cannot be (decoded|read): |it crashes the decoder$")
_CONTENTS_FAULT = re.compile(
    "it is (empty|not a video|cut short|damaged)|it has no picture|its picture is encrypted|"
    "none of its frames|it refers to another file|it crashes the decoder, "
)


class MediaError(Exception):
    """A file that cannot be analysed. The message is the reason."""


class FileMissing(MediaError):
    """The storage answers, and has no such file."""


class StorageDown(MediaError):
    """The file's storage does not answer. A later try may succeed."""


class EncoderError(ValueError):
    """An encoder cannot be loaded or trained. The message says why."""


def is_the_contents_fault(error: str | None) -> bool:
    """Whether the stored error says that the file's bytes are no whole video. A missing file is not that."""
    return bool(error and _CONTENTS_FAULT.match(error))


def may_pass_later(error: str) -> bool:
    """Whether an analyzer tries the same file again after this stored error, once the cause is gone."""
    return error.startswith(STORAGE_DOWN) or ROOTS_SETTING in error or bool(_MAY_BE_OUR_FAULT.match(error))
