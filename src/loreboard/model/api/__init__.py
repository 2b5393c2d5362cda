"""Each operation, declared once. REST routes, MCP tools and the OpenAPI document are made from these.

Programs import operations from these modules for `Client.call`, so their names are public.
"""
