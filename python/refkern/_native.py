"""Requests to the shared library; `python/src` is their other end."""

import ctypes
import functools
import json
import threading
from typing import Any

from refkern import _errors, _installation

# A signal that went to another thread does not wake this one.
_WAKE_SECONDS = 0.1


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(_installation.folder() / _installation.LIBRARY))
    library.refkern_call.argtypes = [ctypes.c_char_p, ctypes.c_void_p]
    library.refkern_call.restype = library.refkern_interrupt_new.restype = ctypes.c_void_p
    for name in ["refkern_free", "refkern_interrupt_raise", "refkern_interrupt_free"]:
        getattr(library, name).argtypes = [ctypes.c_void_p]
        getattr(library, name).restype = None
    return library


def call(request: dict[str, Any]) -> dict[str, Any]:
    """Carries out a request on this thread."""
    return _checked(_exchange(_encoded(request), None))


def call_interruptibly(request: dict[str, Any]) -> dict[str, Any]:
    """Carries it out on another thread, since Python handles signals only on this one."""
    library, text = _library(), _encoded(request)
    interrupt = library.refkern_interrupt_new()
    answers: list[dict[str, Any]] = []
    ended = threading.Event()

    def work() -> None:
        try:
            answers.append(_exchange(text, interrupt))
        finally:
            ended.set()

    thread = threading.Thread(target=work, name="refkern")
    try:
        thread.start()
        while not ended.wait(_WAKE_SECONDS):
            pass
    except BaseException:
        library.refkern_interrupt_raise(interrupt)
        if thread.ident is not None:
            _outlast(ended)
        raise
    library.refkern_interrupt_free(interrupt)
    return _checked(answers[0])


def _outlast(ended: threading.Event) -> None:
    """The launch uses the caller's arrays, so not even another Ctrl-C may leave it behind."""
    while True:
        try:
            ended.wait()
            return
        except KeyboardInterrupt:
            pass


def _encoded(request: dict[str, Any]) -> bytes:
    return json.dumps(request, ensure_ascii=False).encode(errors="replace")


def _exchange(request: bytes, interrupt: int | None) -> dict[str, Any]:
    pointer = _library().refkern_call(request, interrupt)
    text = ctypes.string_at(pointer)
    _library().refkern_free(pointer)
    return dict(json.loads(text))


def _checked(answer: dict[str, Any]) -> dict[str, Any]:
    if failure := answer.get("failure"):
        raise getattr(_errors, failure["class"])(failure["message"])
    return answer
