"""What C's commands are for."""

from regreen.ecosystems.commands import Commands

COMMANDS = Commands(
    build=r"cmake|ninja(?! (?:\S+ )*test)|meson (?:setup|compile)|autoreconf|gcc|g\+\+|cc|clang",
    lint=r"clang-(?:format|tidy)(?:-\d+)?|cppcheck",
    test=r"meson test",
    install=r"(?:conan|vcpkg) install",
)
