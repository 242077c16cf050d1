"""The errors that users can cause. Each message is one line that names the file or key."""


class PanScanError(Exception):
    """Base of every error that this package raises on purpose."""


class SettingError(PanScanError, ValueError):
    """An unknown key, or a value that its key cannot take."""


class InputError(PanScanError):
    """A file that is missing, unreadable, damaged or past a limit."""


class OutputError(PanScanError):
    """A file that cannot or must not be written."""


class CheckpointError(InputError):
    """A file that is not a usable scorer."""
