"""Images inside larger files, read in place.

finding.py       which sources are shards
index.py         where each image lies, as a cache entry
webdataset.py    tars
parquet.py       Hugging Face's Parquet files
hugging_face.py  its `Dataset` and `DatasetDict`
groups.py        images that can only be read together
listing.py       from an index and its columns to labels and splits
"""
