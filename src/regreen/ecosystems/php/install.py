"""What PHP and Composer need in a sandbox."""

from regreen.ecosystems.install import Install, Product, Toolchain

INSTALL = Install(
    Toolchain(system="etc/php", products=(Product(r"(^|/)vendor/$", r"(^|/)composer\.lock$"),))
)
