"""What .NET needs in a sandbox."""

from regreen.ecosystems.install import Install, Toolchain

INSTALL = Install(Toolchain(variables="DOTNET_ROOT", packages_in_home=".nuget/packages"))
