"""Give a linear classifier each digit's distances to 200 cluster centres, so that it can draw curved borders."""

from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import centroidal as ct

X, y = load_digits(return_X_y=True)

# Inside the pipeline, the centres are found on each fold's training rows only.
models = {"Pixels": RidgeClassifier(), "Distances": make_pipeline(ct.KMeans(200), RidgeClassifier())}
for name, model in models.items():
    print(f"{name}: {cross_val_score(model, X, y, cv=3).mean():.1%} right")
