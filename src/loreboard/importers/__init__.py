"""Convert other tools' files to nodes, without I/O."""
