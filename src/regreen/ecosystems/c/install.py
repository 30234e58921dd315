"""What C and C++ compilers need in a sandbox, and the libraries that they leave."""

from regreen.ecosystems.install import Install, Product, Toolchain

INSTALL = Install(
    Toolchain(
        variables=r"""CC CXX (C|CXX|CPP|LD)FLAGS (LD_|DYLD_)?LIBRARY_PATH CPATH PKG_CONFIG_PATH
            DEVELOPER_DIR SDKROOT""",
        system="etc/clang",
        source_suffixes=".c .h",
        products=(
            Product(r"\.(so|dylib|node|wasm)$", r"\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|rs|f90|zig)$"),
        ),
    )
)
