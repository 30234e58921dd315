"""What .NET's commands are for."""

from regreen.ecosystems.commands import Commands

COMMANDS = Commands(
    install=r"dotnet (?:tool )?restore|dotnet tool install",
    deploy=r"nuget push",
)
