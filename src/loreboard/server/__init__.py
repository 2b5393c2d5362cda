"""The ways in. A door decodes a request, calls a service and encodes the reply; it holds no rules."""
