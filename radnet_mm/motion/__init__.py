"""Camera motion: ranking it in real video, and adding it synthetically."""
