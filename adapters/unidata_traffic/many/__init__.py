"""Many series that each have their own start and length, for `independent=True`.

`gathering` and `tsf` read them, `storing` puts them end to end, and `series` holds the result.
"""
