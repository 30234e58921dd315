"""`dotnet test`, known by name."""

from regreen.ecosystems.runner import Runner

RUNNERS = (Runner("dotnet", "dotnet", "test"),)
