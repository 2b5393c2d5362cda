"""One function for each operation. Services own transactions, locks and the clock."""
