"""Further inputs beside the series: `past`, `known` in advance, and `static` for each sensor.

`asking` holds the options, `converting` reads the tables and `aligning` puts their rows on the series' steps.
`held` keeps the result, which `reading.encoding` fits on train and cuts for a batch.
"""
