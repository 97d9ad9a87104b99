"""Reading and writing frames, and optical flow."""

from radnet_mm.video.file import VideoFile
from radnet_mm.video.folder import FrameFolder
from radnet_mm.video.locate import find_videos, locate_videos, open_video
from radnet_mm.video.source import VideoSource
from radnet_mm.video.writer import video_writer, write_video, writer_like

__all__ = [
    'FrameFolder',
    'VideoFile',
    'VideoSource',
    'find_videos',
    'locate_videos',
    'open_video',
    'video_writer',
    'write_video',
    'writer_like',
]
