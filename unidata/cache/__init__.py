"""The on-disk cache. Everything in it can be rebuilt, and a failure to write it never stops loading."""

from unidata.cache.folder import Cache

__all__ = ["Cache"]
