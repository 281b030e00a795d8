from itertools import islice

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc
from PIL import Image

from framebank.features.video.frame import Frame
from framebank.features.video.reader import VideoReader
from framebank.features.views import View
from tests.features.video.reading import distance, native
from tests.made_videos import moving_frames

PIL_KERNELS = {"bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC}
RED_AND_BLUE_WEIGHTS = {2: (0.299, 0.114), 6: (0.299, 0.114), 1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}


def flat_frame(rgb, *, matrix, bits=8, full=False, **tags):
    """A frame of one colour (0 to 1), coded as the standards' formulas say."""
    red, blue = RED_AND_BLUE_WEIGHTS[matrix]
    luma = np.dot(rgb, [red, 1 - red - blue, blue])
    chroma = np.array([(rgb[2] - luma) / (2 - 2 * blue), (rgb[0] - luma) / (2 - 2 * red)])
    unit, top = 2 ** (bits - 8), 2**bits - 1
    codes = (
        [luma * top, *(chroma * top + 128 * unit)]
        if full
        else [(16 + 219 * luma) * unit, *((128 + 224 * chroma) * unit)]
    )
    picture = av.VideoFrame(64, 48, "yuv420p" if bits == 8 else f"yuv420p{bits}le")
    for plane, code in zip(picture.planes, codes, strict=True):
        np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16)[:] = round(code)
    picture.colorspace, picture.color_range = matrix, ColorRange.JPEG if full else ColorRange.MPEG
    for name, value in tags.items():
        setattr(picture, name, value)
    return Frame(picture, 0, 0.0)


@pytest.mark.parametrize("matrix", RED_AND_BLUE_WEIGHTS)
@pytest.mark.parametrize("bits", [8, 10, 12])
@pytest.mark.parametrize("full", [False, True])
def test_colours_follow_the_tags(matrix, bits, full):
    colour = np.array([220, 60, 30])
    frame = flat_frame(colour / 255, matrix=matrix, bits=bits, full=full)
    for view in (View(64, 48), View(40, 40), View(8, 8)):
        assert np.abs(frame.render(view) - colour).max() <= 3


def test_tags_that_the_scaler_refuses_do_not_stop_a_video():
    for tag in range(20):
        picture = av.VideoFrame.solid(16, 16, "white")
        picture.colorspace = picture.color_primaries = tag
        assert Frame(picture, 0, 0.0).render(View(8, 8)).min() > 230


@pytest.mark.parametrize(
    ("transfer", "grey_card", "white"),
    [(ColorTrc.SMPTE2084, 0.38, 0.58), (ColorTrc.ARIB_STD_B67, 0.38, 0.75)],
)
@pytest.mark.parametrize("view", [View(64, 48), View(30, 48), View(9, 9, grey=True)])
def test_hdr_reference_levels_look_as_they_do_in_sdr(transfer, grey_card, white, view):
    """The signal levels are those of ITU-R BT.2408."""
    tags = {"matrix": 9, "bits": 10, "color_trc": transfer, "color_primaries": ColorPrimaries.BT2020}
    levels = [flat_frame([level] * 3, **tags).render(view) for level in (0, grey_card, white, 1)]
    for pixels, (low, high) in zip(levels, [(0, 2), (100, 125), (220, 240), (246, 255)], strict=True):
        assert low <= pixels.min() <= pixels.max() <= high


def test_real_hdr_is_close_to_the_tone_mapping_of_opencv(shared_data):
    path = str(shared_data / "awkward" / "input_hdr.mov")
    reference = cv2.VideoCapture(path).read()[1][..., ::-1]
    with VideoReader(path) as reader:
        ours = native(next(reader.frames()))
    unmapped = next(av.open(path).decode(video=0)).to_ndarray(format="rgb24")
    assert distance(ours, reference) < 0.3 * distance(unmapped, reference)


@pytest.mark.parametrize("kernel", PIL_KERNELS)
def test_frames_in_memory_scale_as_pil_does_and_own_their_pixels(kernel):
    [pixels] = moving_frames(1, size=(101, 75))
    image = Image.fromarray(pixels).resize((40, 56), PIL_KERNELS[kernel])
    frame = Frame.from_rgb(pixels, 3)
    pixels[:] = 0
    assert distance(frame.render(View(40, 56, interpolation=kernel)), np.asarray(image)) < 1
    assert distance(frame.render(View(40, 56, True, kernel))[..., 0], np.asarray(image.convert("L"))) < 1


def test_resnet_features_match_those_of_opencv_and_pil(shared_data):
    import timm
    import torch

    names = [
        "ucf11/soccer_juggling/v_juggle_01/v_juggle_01_05.avi",
        "weizmann/pjump/ido_pjump.avi",
        "awkward/discard_first_keyframe.mp4",
        "awkward/demo_skeleton.mp4",
    ]
    pairs = []
    for path in (str(shared_data / name) for name in names):
        with VideoReader(path) as reader:
            [frame] = islice(reader.frames(), 1)
        image = Image.fromarray(cv2.VideoCapture(path).read()[1][..., ::-1])
        for kernel, pil_kernel in PIL_KERNELS.items():
            pairs += [
                frame.render(View(224, 224, interpolation=kernel)),
                image.resize((224, 224), pil_kernel),
            ]
    model = timm.create_model("resnet18.tv_in1k", pretrained=True, num_classes=0).eval()
    batch = (np.array(pairs) / 255 - model.pretrained_cfg["mean"]) / model.pretrained_cfg["std"]
    with torch.no_grad():
        features = model(torch.from_numpy(batch).float().permute(0, 3, 1, 2))
    assert torch.cosine_similarity(features[::2], features[1::2]).min() > 0.998
