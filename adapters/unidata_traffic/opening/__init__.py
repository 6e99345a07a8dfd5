"""From a source to the series, its windows and its schema.

`sources` finds the files and opens each as a `Part`; `joining` puts the parts end to end; `converting` writes
them into a store, as `shaping` says; and `series` is what the dataset holds of that. `graphs` stands apart.
"""
