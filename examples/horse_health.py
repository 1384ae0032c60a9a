"""Do tuned factors help to predict a horse's outcome? 988 rows tune; the rest stay untouched.

python examples/horse_health.py PATH

PATH is the training table of Kaggle's Playground Series S3E22, "Predict Health Outcomes of Horses".
"""

import argparse

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split

import scoregain

DEVELOPMENT_ROWS = 988

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("path")
horses = pd.read_csv(parser.parse_args().path)
X = pd.get_dummies(horses.drop(columns=["id", "outcome"]))
X, X_new, y, y_new = train_test_split(
    X, horses.outcome, train_size=DEVELOPMENT_ROWS, stratify=horses.outcome, random_state=0
)

for title, class_weight in (("Plain", None), ("Class-rebalanced", "balanced")):
    model = HistGradientBoostingClassifier(
        max_iter=40,
        max_leaf_nodes=6,
        l2_regularization=5,
        class_weight=class_weight,
        random_state=0,
    )
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    proba = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    untouched = (y_new, model.fit(X, y).predict_proba(X_new))
    print(f"== {title} model ==\n")
    print(scoregain.tune_rule(y, proba, classes=model.classes_, test=untouched), end="\n\n")
