"""This machine's loopback ports: claiming one, and relaying a private loopback to granted ones."""

import itertools
import os
import selectors
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from regreen.errors import InputError
from regreen.workspace.sandboxes.policy import PYTHON

# Runs inside: it opens the ports there and hands them out, so nothing of the relay stays within.
_OPEN_PORTS = """
import os, signal, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as channel:
    doors = [socket.create_server(("127.0.0.1", int(port))) for port in sys.argv[2].split()]
    socket.send_fds(channel, [b"."], [door.fileno() for door in doors])
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execv(sys.argv[3], sys.argv[3:])
"""


@contextmanager
def claimed(wanted: int) -> Iterator[int]:
    """That port, or a spare one if it is taken.

    A server binds its port only some time after the choice. The UDP port of the same number marks
    the choice for other threads, processes and users, and the kernel frees it however we end.
    """
    with socket.socket(type=socket.SOCK_DGRAM) as mark:
        for port in itertools.chain([wanted], itertools.repeat(0, 100)):
            with suppress(OSError), socket.create_server(("127.0.0.1", port)) as probe:
                mark.bind(probe.getsockname())
                break
        else:
            raise InputError("cannot start a service: this machine has no free port on 127.0.0.1")
        yield mark.getsockname()[1]


@contextmanager
def relayed(ports: Sequence[int]) -> Iterator[tuple[list[str], list[int]]]:
    """The words that go before the command inside the sandbox, and the descriptors to pass."""
    if not ports:
        yield [], []
        return
    ours, theirs = socket.socketpair()
    relay = threading.Thread(target=_serve, args=(ours, ports), daemon=True)
    relay.start()
    with ours, theirs:
        try:
            words = [*PYTHON, "-c", _OPEN_PORTS, str(theirs.fileno()), " ".join(map(str, ports))]
            yield words, [theirs.fileno()]
        finally:
            theirs.shutdown(socket.SHUT_RDWR)
            relay.join()


def _serve(channel: socket.socket, ports: Sequence[int]) -> None:
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for handle, port in zip(socket.recv_fds(channel, 1, len(ports))[1], ports, strict=False):
            os.set_inheritable(handle, False)
            door = stack.enter_context(socket.socket(fileno=handle))
            selector.register(door, selectors.EVENT_READ, (door, port))
        selector.register(channel, selectors.EVENT_READ)
        while True:
            for key, _ in selector.select():
                if key.data is None:
                    return
                door, port = key.data
                threading.Thread(target=_join, args=(door.accept()[0], port), daemon=True).start()


def _join(inner: socket.socket, port: int) -> None:
    with inner, suppress(OSError), socket.create_connection(("localhost", port)) as outer:
        back = threading.Thread(target=_pour, args=(outer, inner), daemon=True)
        back.start()
        _pour(inner, outer)
        back.join()


def _pour(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
