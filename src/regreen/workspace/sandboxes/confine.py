"""A program: confine.py KEY=VALUE... -- COMMAND confines itself with Landlock and becomes COMMAND.

It starts once for every command, so it imports as little as it can.
"""

import ctypes
import os
import struct
import sys

libc = ctypes.CDLL(None, use_errno=True)

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
MAKE_DEVICES, TRUNCATE, IOCTL_DEV, RESOLVE_UNIX = 1 << 6 | 1 << 11, 1 << 14, 1 << 15, 1 << 16
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV
CONNECT_TCP = 2
ABSTRACT_SOCKETS_AND_SIGNALS = 3
# The first version of Landlock that can refuse each of these.
ABI_TRUNCATE, ABI_TCP, ABI_IOCTL, ABI_SCOPES, ABI_UNIX = 3, 4, 5, 6, 9

NEW_USER, NEW_NETWORK = 0x10000000, 0x40000000
AF_UNIX, AF_INET, AF_INET6, AF_NETLINK, SOCK_STREAM, SOCK_DGRAM = 1, 2, 10, 16, 1, 2
SET_SECCOMP, SET_NO_NEW_PRIVS, CAP_SETGID_AND_SETUID = 22, 38, 0xC0
# The audit code of the architecture, and its numbers for socket, sendto, sendmsg and sendmmsg.
MACHINES = {"x86_64": (0xC000003E, 41, 44, 46, 307), "aarch64": (0xC00000B7, 198, 206, 211, 269)}
IO_URING_SETUP, MSG_FASTOPEN = 425, 0x20000000


def call(function: str, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]
    result: int = getattr(libc, function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def enter_private_network() -> None:
    user, group = os.geteuid(), os.getegid()
    call("unshare", NEW_NETWORK | (NEW_USER if user else 0))
    if user:
        same = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in same.items():
            file = os.open(f"/proc/self/{name}", os.O_WRONLY | os.O_CLOEXEC)
            os.write(file, text.encode())
    handle = call("socket", AF_INET, SOCK_DGRAM, 0)
    set_flags, up = 0x8914, 1
    call("ioctl", handle, set_flags, struct.pack("16sh22x", b"lo", up))
    os.close(handle)


def restrict(abi: int, options: dict[str, list[str]], closed: bool) -> None:
    rights = (1 << 15) - 1
    rights |= (IOCTL_DEV if abi >= ABI_IOCTL else 0) | (RESOLVE_UNIX if abi >= ABI_UNIX else 0)
    scopes = ABSTRACT_SOCKETS_AND_SIGNALS if abi >= ABI_SCOPES else 0
    handled = struct.pack("QQQ", rights, CONNECT_TCP if closed else 0, scopes)
    ruleset = call("syscall", CREATE_RULESET, handled, len(handled), 0)
    for key, allowed in (("read", EXECUTE | READ_FILE | READ_DIR), ("write", ~MAKE_DEVICES)):
        for path in filter(os.path.exists, options.get(key, [])):
            fitting = rights if os.path.isdir(path) else rights & FILE_RIGHTS  # noqa: PTH112
            handle = os.open(path, os.O_PATH)
            call("syscall", ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed & fitting, handle), 0)
            os.close(handle)
    for port in options.get("port", []) if closed else []:
        call("syscall", ADD_RULE, ruleset, 2, struct.pack("QQ", CONNECT_TCP, int(port)), 0)
    call("syscall", RESTRICT_SELF, ruleset, 0)


def socket_filter(unix: bool, closed: bool) -> bytes:
    """A seccomp program that refuses the sockets which Landlock's rules do not govern."""
    load, mask, equal, at_least, any_bit, answer = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
    allow, refuse = (answer, 0, 0, 0x7FFF0000), (answer, 0, 0, 0x50000 | 13)
    architecture, socket, sendto, sendmsg, sendmmsg = MACHINES[os.uname().machine]
    steps = [(load, 0, 0, 4), (equal, 1, 0, architecture), refuse, (load, 0, 0, 0)]
    steps += [(at_least, 0, 1, 1 << 30), refuse, (equal, 0, 1, IO_URING_SETUP), refuse]
    for number, flags in ((sendto, 40), (sendmsg, 32), (sendmmsg, 40)) if closed else ():
        # TCP Fast Open connects without a call to connect.
        steps += [(equal, 0, 4, number), (load, 0, 0, flags), (any_bit, 0, 1, MSG_FASTOPEN)]
        steps += [refuse, allow]
    steps += [(equal, 1, 0, socket), allow, (load, 0, 0, 16)]
    steps += [(equal, 0, 1, AF_UNIX), allow if unix else refuse, (equal, 0, 1, AF_NETLINK), allow]
    steps += [(equal, 2, 0, AF_INET), (equal, 1, 0, AF_INET6), refuse]
    if closed:  # plain TCP only
        steps += [(load, 0, 0, 24), (mask, 0, 0, 0xF), (equal, 1, 0, SOCK_STREAM), refuse]
        steps += [(load, 0, 0, 32), (equal, 2, 0, 0), (equal, 1, 0, 6), refuse]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, allow])


def confine(options: dict[str, list[str]]) -> None:
    network = options["network"][0]
    closed = network == "closed"
    abi = call("syscall", CREATE_RULESET, None, 0, 1)
    if abi < (ABI_TCP if closed else ABI_TRUNCATE):
        raise OSError("this kernel's Landlock is too old")
    if network == "private":
        enter_private_network()
    call("prctl", SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    restrict(abi, options, closed)
    steps = socket_filter(unix=abi >= ABI_UNIX, closed=closed)
    program = ctypes.create_string_buffer(steps)
    call("prctl", SET_SECCOMP, 2, struct.pack("HP", len(steps) // 8, ctypes.addressof(program)))
    kept = CAP_SETGID_AND_SETUID if "keep" in options else 0
    call("capset", struct.pack("Ii", 0x20080522, 0), struct.pack("6I", kept, kept, 0, 0, 0, 0))


def main(words: list[str]) -> None:
    end = words.index("--")
    options: dict[str, list[str]] = {}
    for word in words[:end]:
        key, _, value = word.partition("=")
        options.setdefault(key, []).append(value)
    try:
        confine(options)
    except OSError as error:
        sys.exit(f"Landlock: {error}")
    broken_pipe, file_too_large = 13, 25
    for number in (broken_pipe, file_too_large):  # Python ignores them, and a command would too
        libc.signal(number, None)
    os.execv(words[end + 1], words[end + 1 :])


if __name__ == "__main__":
    main(sys.argv[1:])
