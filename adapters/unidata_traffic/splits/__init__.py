"""Splits in time order. `methods` has those that users call, and the others work them out."""
