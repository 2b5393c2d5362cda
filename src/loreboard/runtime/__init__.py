"""The open home: its database, the graph in memory, and the background work that every feature relies on."""
