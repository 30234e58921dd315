"""The command line: takes a request and shows a result."""
