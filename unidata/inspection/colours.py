"""Colours that every kind's figures share. People with any common colour blindness can tell them apart."""

SPLIT_COLOURS = {"train": "#0072b2", "validation": "#e69f00", "test": "#009e73", None: "#999999"}
