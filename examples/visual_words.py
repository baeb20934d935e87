"""Read handwritten digits that lie anywhere on a larger page: visual words against raw pixels, with one classifier."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import centroidal as ct

digits = load_digits()
corners = np.random.default_rng(0).integers(3, 10, size=(len(digits.images), 2))
pages = np.zeros((len(digits.images), 20, 20))
for page, digit, (top, left) in zip(pages, digits.images, corners, strict=True):
    page[top : top + 8, left : left + 8] = digit / 16

train, test, train_labels, test_labels = train_test_split(pages, digits.target, random_state=0)

on_pixels = RidgeClassifier(alpha=0.1).fit(train.reshape(len(train), -1), train_labels)
print(f"Raw pixels: {on_pixels.score(test.reshape(len(test), -1), test_labels):.1%}")

on_words = make_pipeline(ct.images.VisualWords(n_words=512), RidgeClassifier(alpha=0.1)).fit(train, train_labels)
print(f"Visual words: {on_words.score(test, test_labels):.1%}")
