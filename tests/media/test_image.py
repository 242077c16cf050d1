import numpy as np
import pytest

from panscan_torch.media.image import Image


@pytest.mark.parametrize("format", ["yuv420p", "yuv422p10le"])
@pytest.mark.parametrize("size", [(80, 144), (64, 16), (256, 144)])
def test_a_crop_comes_back_from_a_frame_unchanged(format, size):
    whole = Image.blank(256, 144, format)
    for plane in whole.planes:
        plane[:] = np.random.default_rng(0).integers(256, size=plane.shape)
    crop = whole.crop(256 - size[0], 0, *size)
    for before, after in zip(crop.planes, Image.of(crop.frame()).planes, strict=True):
        assert np.array_equal(before, after)
