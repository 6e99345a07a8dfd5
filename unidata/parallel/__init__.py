"""Running work on threads or processes, ahead of the consumer and in order."""
