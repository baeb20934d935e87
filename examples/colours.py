"""Reduce a photograph to 16 colours in four ways, and write each as a palette PNG in the working folder."""

from sklearn.datasets import load_sample_image

import centroidal as ct

photo = load_sample_image("china.jpg")

ways = {"plain": {}, "oklab": {"space": "oklab"}, "dithered": {"dither": True}, "vivid": {"vivid": True}}
for name, options in ways.items():
    result = ct.images.quantize(photo, 16, **options)
    size = result.save(f"china-{name}.png")
    print(f"china-{name}.png: {size:,} bytes, PSNR {result.psnr:.1f} dB, most used {result.summary['palette'][0]}")
