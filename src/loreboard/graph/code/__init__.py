"""Links between nodes and code: the paths that nodes state, and the citations that scans find."""
