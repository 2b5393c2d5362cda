"""The network interfaces. Each decodes a request, calls a service and encodes the reply; none holds rules."""
