"""Stores and archives. A dataset owns one `Storage`, and each of its `Url`s carries that along.

urls.py      a path that is not plainly local
storages.py  which volume holds a path
volumes.py   what every volume can do, and the local disk
remotes.py   an fsspec file system, with its listing
archives.py  zip and tar files, on the disk or in a store; `tars.py` reads a tar's headers
"""
