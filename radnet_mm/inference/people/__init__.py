"""Following people whom an image detector finds, or whose boxes are given."""
