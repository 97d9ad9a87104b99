"""What a user names as shake: a strength, a camera path's file, or a video to measure one from."""

from pathlib import Path

from radnet_mm.errors import InputError
from radnet_mm.formats.camera_paths import SUFFIXES, read_camera_path
from radnet_mm.formats.reading import PathLike, located
from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.motion.recorded import RecordedShake
from radnet_mm.motion.shake import strength_value
from radnet_mm.video import open_video


def read_shake(shake: float | PathLike) -> float | RecordedShake:
    """A strength's number, or else the shake that a file records. A video is measured whole."""
    try:
        return strength_value(shake if isinstance(shake, int | float) else str(shake))
    except InputError as error:
        file = Path(str(shake))
        if not (str(shake) and file.exists()):
            raise InputError(f'{error}; nor is there such a camera path or video') from None
    with located(file):
        if file.suffix.lower() in SUFFIXES:
            return RecordedShake.of(read_camera_path(file))
        return RecordedShake.of(EstimatorSettings().measure(open_video(file).frames()))
