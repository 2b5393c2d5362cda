"""Each operation, declared once. REST routes, MCP tools and the OpenAPI document are made from these."""
