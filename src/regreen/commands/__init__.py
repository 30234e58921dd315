"""One file for each verb. The command line, the service and MCP all call these."""
