"""The rules of cards and boards. Pure: the clock, the evaluator and fetched results are arguments."""
