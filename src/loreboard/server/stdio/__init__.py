"""The MCP door over standard input and output, for a host that starts us itself."""
