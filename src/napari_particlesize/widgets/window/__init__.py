"""What the docks of one viewer share: its open images, the mouse tools and the measurements."""
