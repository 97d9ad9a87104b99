"""What the commands over many videos do, each as a function of a `radnet_mm.video.batch.Batch`.

Nothing is imported here, because only some of them need PyTorch.
"""
