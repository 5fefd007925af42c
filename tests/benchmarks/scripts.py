"""Each untrained step as one would script it today, for one image."""

from functools import cache, partial

import cv2
import numpy as np
import pywt
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from skimage.feature import local_binary_pattern


def blur(x, sigma):
    return cv2.GaussianBlur(x, (0, 0), sigma)


def wbin(x):
    low, details = pywt.dwt2(x, "haar")
    low = 2 * cv2.equalizeHist(np.rint(low / 2).astype("u1")).astype("f")
    return pywt.idwt2((low, [3 * band for band in details]), "haar").clip(0, 255)


def tan_triggs(x):
    x = x**0.2
    x = blur(x, 1) - blur(x, 2)
    x /= np.mean(np.abs(x) ** 0.1) ** 10
    x /= np.mean(np.minimum(10, np.abs(x)) ** 0.1) ** 10
    return 10 * np.tanh(x / 10)


def local_contrast(x):
    x = np.log(x + 0.5)
    x = blur(x, 0.6) - blur(x, 0.9)
    return x / np.sqrt(blur(x * x, 5) + 1e-6)


def retinex(x, shares):
    return np.log(x + 1) - sum(np.log(blur(x, s * len(x) / 2**0.5) + 1) for s in shares) / len(
        shares
    )


def log_dct(x):
    spectrum = cv2.dct(np.log(x + 1))
    spectrum[:20, :20] *= 1 - np.tri(20, dtype="f")[::-1]
    return cv2.idct(spectrum)


@cache
def high_boost(height, width):
    cycles = np.add.outer((np.fft.fftfreq(height) * height) ** 2, np.arange(width // 2 + 1) ** 2)
    return (2 - 1.5 * np.exp(-cycles / 32)).astype("f")


def homomorphic(x):
    return np.exp(scipy.fft.irfft2(high_boost(*x.shape) * scipy.fft.rfft2(np.log(x + 1))))


def weber_face(x):
    x = blur(x, 1)
    return np.arctan(4 * (9 * x - cv2.boxFilter(x, -1, (3, 3), normalize=False)) / (x + 0.01))


def gradientfaces(x):
    x = blur(x, 0.75)
    return np.arctan2(cv2.Sobel(x, -1, 0, 1), cv2.Sobel(x, -1, 1, 0))


def self_quotient(x):
    total = 0
    for sigma in 1, 2, 4:
        windows = sliding_window_view(np.pad(x, 2 * sigma, "reflect"), (4 * sigma + 1,) * 2)
        above = windows > windows.mean((2, 3), keepdims=True)
        bell = cv2.getGaussianKernel(4 * sigma + 1, sigma, cv2.CV_32F)
        weights = (above == (above.mean((2, 3), keepdims=True) > 0.5)) * (bell * bell.T)
        total += np.log((x + 1) / ((weights * windows).sum((2, 3)) / weights.sum((2, 3)) + 1))
    return total / 3


def lbp_histogram(x):
    codes = local_binary_pattern(x, 8, 2, "nri_uniform").astype(int)
    rows, columns = (np.arange(side) * 7 // side for side in x.shape)
    return np.bincount((np.add.outer(7 * rows, columns) * 59 + codes).ravel(), minlength=49 * 59)


def dct_blocks(x):
    blocks = sliding_window_view(x, (8, 8))[::2, ::2]
    return scipy.fft.dctn(blocks, axes=(2, 3), norm="ortho")[..., np.tri(8, k=-3, dtype=bool)[::-1]]


def halve(x):
    return cv2.resize(x, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_CUBIC)


def gaussian_laplacian(x):
    return cv2.Laplacian(cv2.GaussianBlur(x, (3, 3), 0), cv2.CV_32F, ksize=3)


CLAHE = cv2.createCLAHE(2.56)
PREPROCESSORS = {
    "resize": ("OpenCV", halve),
    "heq": ("OpenCV", lambda x: cv2.equalizeHist(x.astype("u1"))),
    "clahe": ("OpenCV", lambda x: CLAHE.apply(x.astype("u1"))),
    "gamma": ("NumPy", lambda x: 255 * (x / 255) ** 2.4),
    "log-edges": ("OpenCV", gaussian_laplacian),
    "wbin": ("PyWavelets", wbin),
    "lbp": ("scikit-image", lambda x: local_binary_pattern(x, 8, 2)),
    "tan-triggs": ("OpenCV", tan_triggs),
    "local-contrast": ("OpenCV", local_contrast),
    "retinex": ("OpenCV", partial(retinex, shares=[0.16])),
    "multiscale-retinex": ("OpenCV", partial(retinex, shares=[0.03, 0.16, 0.49])),
    "log-dct": ("OpenCV", log_dct),
    "homomorphic": ("SciPy", homomorphic),
    "weber-face": ("OpenCV", weber_face),
    "gradientfaces": ("OpenCV", gradientfaces),
    "self-quotient": ("NumPy", self_quotient),
}
EXTRACTORS = {
    "dwt": ("PyWavelets", lambda x: pywt.dwt2(x, "haar")[0]),
    "lbp": ("scikit-image", lambda x: local_binary_pattern(x, 8, 1)),
    "lbp-histogram": ("scikit-image", lbp_histogram),
    "dct-blocks": ("SciPy", dct_blocks),
}
