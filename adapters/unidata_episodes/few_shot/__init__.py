"""N-way K-shot episodes over another dataset. Read `dataset` first."""
