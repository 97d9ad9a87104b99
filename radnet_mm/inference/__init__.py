"""A video's way to tubes: all but the networks, which PyTorch or ONNX Runtime supplies.

Nothing here imports PyTorch or an MM package. The registered models inherit from these classes.
"""
