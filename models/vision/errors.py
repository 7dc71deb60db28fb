"""Why a file gives no analysis."""


class MediaError(Exception):
    """A file that cannot be analysed. The message is the reason."""


class StorageDown(MediaError):
    """The file's storage does not answer. A later try may succeed."""
