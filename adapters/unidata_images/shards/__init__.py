"""Images inside larger files, read in place.

`index.py` holds where each image lies. `webdataset.py` reads tars, `parquet.py` and `pages.py` Parquet files, and
`hugging_face.py` a `Dataset`; `features.py` has the schemas of the last two. `groups.py` is for images that can only
be read together.
"""
