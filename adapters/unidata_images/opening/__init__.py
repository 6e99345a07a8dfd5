"""From whatever the constructor was given to a source of pixels, labels, a split and groups. Start in `opened`."""
