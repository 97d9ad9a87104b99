import multiprocessing

import cv2
import pytest
from mmengine.registry import DefaultScope


@pytest.fixture
def own_process_settings(monkeypatch):
    """For runners in the test's own process: undo what they set for all of it."""
    monkeypatch.setattr('torch.backends.cudnn.benchmark', False)
    monkeypatch.setattr(DefaultScope, '_instance_dict', DefaultScope._instance_dict.copy())
    threads, method = cv2.getNumThreads(), multiprocessing.get_start_method(allow_none=True)
    yield
    cv2.setNumThreads(threads)
    multiprocessing.set_start_method(method, force=True)
