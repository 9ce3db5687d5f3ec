"""The package's exceptions. A kernel's faults are findings, and raise none."""


class Error(Exception):
    """refkern could not do what was asked."""


class CompileError(Error):
    """The source is refused. The message is the compiler's."""


class ArgumentError(Error, TypeError, ValueError):
    """An argument, a size or a name does not suit the kernel."""
