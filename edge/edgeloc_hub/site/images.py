"""Checks an uploaded plan. It is decoded and written anew, so only its pixels are ever served."""

import io
import warnings
from dataclasses import dataclass

from PIL import Image, ImageOps

from edgeloc_hub.errors import HubError, TooLargeError

MAX_IMAGE_BYTES = 20 * 2**20
MAX_PIXELS = 25_000_000
MAX_SIDE = 16_000

_FORMATS = ("PNG", "JPEG", "WEBP")
_JPEG_QUALITY = 90
_SIZE_LIMIT = f"the limit is {MAX_PIXELS // 10**6} megapixels, and {MAX_SIDE:,} pixels a side; scale it down"

# The limit here is lower than Pillow's own, and gives a refusal in place of this warning.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


@dataclass(frozen=True)
class CheckedImage:
    content: bytes
    suffix: str
    width: int
    height: int


def check_image(upload: bytes) -> CheckedImage:
    try:
        with Image.open(io.BytesIO(upload), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
                raise TooLargeError(
                    f"the image has {image.width:,} by {image.height:,} pixels; {_SIZE_LIMIT}"
                )
            return _rewrite(image)
    except Image.DecompressionBombError:
        raise TooLargeError(f"the image has too many pixels; {_SIZE_LIMIT}") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise HubError(
            "that is not a whole PNG, JPEG or WebP image; export a drawing in SVG or PDF as PNG first"
        ) from error


def _rewrite(image: Image.Image) -> CheckedImage:
    is_photo = image.format in ("JPEG", "MPO")
    # A phone stores a photo on its side, with a note to turn it.
    ImageOps.exif_transpose(image, in_place=True)
    image.info = {name: value for name, value in image.info.items() if name == "transparency"}
    content = io.BytesIO()
    if is_photo:
        (image.convert("RGB") if image.mode == "CMYK" else image).save(content, "JPEG", quality=_JPEG_QUALITY)
    else:
        image.save(content, "PNG")
    return CheckedImage(content.getvalue(), "jpg" if is_photo else "png", *image.size)
