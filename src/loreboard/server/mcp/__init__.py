"""The MCP server: over HTTP, and over standard input and output for a host that starts us itself."""
